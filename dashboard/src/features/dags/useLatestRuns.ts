import { MAX_PAGE, nodesOf, request } from '@/api/client';
import { LatestRunsDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { stateOf } from '@/ui/State';

/** Each DAG's schedule and the state of its latest run, live. */
export function useLatestRuns(names: string[]) {
  const wanted = new Set(names);
  const read = async (signal: AbortSignal) => {
    const chunks = Map.groupBy(names, (_, index) => Math.floor(index / MAX_PAGE)).values();
    const pages = await Promise.all([...chunks].map((chunk) => request(LatestRunsDocument, { names: chunk }, signal)));
    return new Map(
      pages
        .flatMap((page) => nodesOf(page.dags))
        .map(({ name, paused, schedule, recentRuns }) => [name, { paused, schedule, state: recentRuns[0] && stateOf(recentRuns[0]) }]),
    );
  };
  const refreshOn = ({ kind, dagName }: { kind: string; dagName: string | null }) =>
    (kind === 'RUN_STATE' || kind === 'DAG_CHANGE') && wanted.has(dagName ?? '');
  return useLive(['latest runs', names], read, { refreshOn, keepPrevious: true, enabled: names.length > 0 }).data;
}
