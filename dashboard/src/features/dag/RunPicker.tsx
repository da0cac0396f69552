import { RecentRunsDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { setParams, useParams } from '@/lib/url';
import { stateName, stateOf } from '@/ui/State';
import { useDagTime } from '@/ui/Time';

/** The run that a view shows: the one in the address, or else the latest. */
export function useChosenRun(name: string) {
  const query = useApi(
    RecentRunsDocument,
    { name },
    { refreshOn: ({ kind, dagName }) => dagName === name && (kind === 'RUN_STATE' || kind === 'RUN_CHANGE') },
  );
  const runs = query.data?.dag?.recentRuns ?? [];
  return { query, runs, runId: useParams().run ?? runs[0]?.id };
}

export function RunPicker({ query, runs, runId }: ReturnType<typeof useChosenRun>) {
  const format = useDagTime(query.data?.dag?.timezone);
  if (!runId) return null;
  return (
    <select aria-label="Run" value={runId} onChange={(event) => setParams({ run: event.target.value, index: null, try: null })}>
      {runs.map((run) => (
        <option key={run.id} value={run.id}>{`${format(run.logicalDate)} · ${stateName(stateOf(run))} · ${run.kind.toLowerCase()}`}</option>
      ))}
      {!runs.some(({ id }) => id === runId) && <option value={runId}>An earlier run</option>}
    </select>
  );
}
