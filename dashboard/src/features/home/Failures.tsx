import { CircleCheck } from 'lucide-react';
import { Link } from 'wouter';
import { nodesOf, request } from '@/api/client';
import { BlocksDocument, FailuresDocument, type FailureFragment } from '@/api/generated';
import { useApi, useLive } from '@/api/hooks';
import { ClearButton } from '@/features/actions/Changes';
import { IMPACT_LIVENESS } from '@/features/explain/Impact';
import { DAY } from '@/lib/time';
import { withParams } from '@/lib/url';
import { plural } from '@/lib/words';
import { DagLink, RunLink } from '@/ui/links';
import { Empty, Loaded } from '@/ui/Loaded';
import { Card } from '@/ui/Page';
import { Mark } from '@/ui/State';
import { Ago } from '@/ui/Time';
import { Causes, LISTED } from './Causes';

/** The runs that failed in the last week and are still failed, by DAG, the latest first. */
export function useFailures() {
  const read = async (signal: AbortSignal) => {
    const ended = (run: FailureFragment) => Date.parse(run.endedAt ?? run.logicalDate);
    const runs = nodesOf((await request(FailuresDocument, {}, signal)).runs).filter((run) => ended(run) > Date.now() - 7 * DAY);
    return [
      ...Map.groupBy(
        runs.toSorted((a, b) => ended(b) - ended(a)),
        (run) => run.dag.name,
      ).values(),
    ];
  };
  return useLive(['failures'], read, {
    refreshOn: ({ kind, state, runId }, groups) =>
      kind === 'DAG_CHANGE' ||
      ((kind === 'RUN_STATE' || kind === 'RUN_CHANGE') &&
        (state === 'FAILED' || !groups || groups.some((runs) => runs.some(({ id }) => id === runId)))),
  });
}

export function Failures({ query }: { query: ReturnType<typeof useFailures> }) {
  return (
    <Card title="Failures" aside={<Link href="/browse/runs?state=FAILED">All failed runs</Link>}>
      <Loaded query={query}>
        {(groups) =>
          groups.length ? (
            <ul className="items">
              {groups
                .slice(0, LISTED)
                .map(([latest, ...earlier]) => latest && <Failure key={latest.id} run={latest} earlier={earlier.length} />)}
              {groups.length > LISTED && (
                <li className="row">
                  <span className="quiet">Also failed:</span>
                  <Names names={groups.slice(LISTED).map(([run]) => run!.dag.name)} />
                </li>
              )}
            </ul>
          ) : (
            <Empty title="Nothing is failing" icon={CircleCheck}>
              A failed run stays here for a week, or until it is cleared or marked.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function Names({ names }: { names: string[] }) {
  return (
    <>
      {names.slice(0, 8).map((name) => (
        <span key={name} className="tag long">
          <DagLink name={name} />
        </span>
      ))}
      {names.length > 8 && `and ${names.length - 8} more`}
    </>
  );
}

function Failure({ run, earlier }: { run: FailureFragment; earlier: number }) {
  const impact = useApi(BlocksDocument, { id: run.id }, IMPACT_LIVENESS).data?.impact;
  const atStake = impact?.deadlines.filter(({ endangered }) => endangered).length ?? 0;
  const { name, canOperate } = run.dag;
  return (
    <li className="stack tight incident">
      <div className="row">
        <Mark state="FAILED" />
        <DagLink name={name} />
        <RunLink {...run} />
        <span className="since small quiet">
          failed <Ago at={run.endedAt} />
          {earlier > 0 && (
            <>
              {' '}
              ·{' '}
              <Link className="underlined" href={`/browse/runs${withParams('', { dag: name, state: 'FAILED' })}`}>
                {plural(earlier, 'other failure')}
              </Link>
            </>
          )}
        </span>
        {canOperate && <ClearButton what={`this run of ${name}`} targets={[{ run: run.id }]} options={{ failedOnly: true }} />}
      </div>
      <Causes runId={run.id} />
      {impact && impact.blocked.length > 0 && (
        <div className="row small blocks">
          <span className="quiet">Blocks {plural(impact.blocked.length, 'run')} of</span>
          <Names names={[...new Set(impact.blocked.map(({ dagName }) => dagName))]} />
          {atStake > 0 && <span className="tag warn">{plural(atStake, 'deadline')} at stake</span>}
        </div>
      )}
    </li>
  );
}
