import { nodesOf, request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { DeadlinesDocument, type MissFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { MissTag, Risk } from '@/features/explain/Impact';
import { DAY } from '@/lib/time';
import { Capped } from '@/ui/Capped';
import { DagLink, RunLink } from '@/ui/links';
import { Empty } from '@/ui/Loaded';
import { Ago, Sentence } from '@/ui/Time';
import { Causes, DatasetCauses, LISTED } from './Causes';

const MOST = 200;

/** The deadlines that are in danger now, and the last week's misses. */
export function useDeadlines() {
  const read = async (signal: AbortSignal) => {
    const { risks, open, done } = await request(
      DeadlinesDocument,
      { limit: MOST, since: new Date(Date.now() - 7 * DAY).toISOString() },
      signal,
    );
    return {
      late: risks.filter(({ missed }) => missed),
      ahead: risks.filter(({ missed }) => !missed),
      // A dataset that is still late is among the risks.
      overdue: nodesOf(open)
        .filter(({ run }) => run)
        .toReversed(),
      done: nodesOf(done).toReversed(),
      partial: risks.length === MOST || nodesOf(open).length === MOST,
    };
  };
  return useLive(['deadlines'], read, {
    refreshOn: ofKind('SLA_MISS', 'SLA_RISK', 'RUN_STATE', 'DATASET_UPDATE', 'DATASET_CHANGE', 'DAG_CHANGE'),
    every: 30_000,
  });
}

export type DeadlineLists = NonNullable<ReturnType<typeof useDeadlines>['data']>;

function Miss({ miss: { dag, run, sentence, deadline }, open }: { miss: MissFragment; open: boolean }) {
  return (
    <li>
      <div className="row">
        <MissTag open={open} />
        <span className="grow clip">
          <DagLink name={dag.name} /> {run && <RunLink {...run} dag={dag} />}
        </span>
        <span className="small quiet">
          due <Ago at={deadline} />
        </span>
      </div>
      <p className="small quiet wrap">
        <Sentence parts={sentence} zone={dag.timezone} />
      </p>
      {open && run && <Causes runId={run.id} />}
    </li>
  );
}

const withCauses = (risk: DeadlineLists['late'][number], index: number) => (
  <Risk key={`${risk.missed} ${index}`} risk={risk}>
    {risk.runId ? <Causes runId={risk.runId} /> : risk.datasetUri && <DatasetCauses uri={risk.datasetUri} />}
  </Risk>
);

export function Deadlines({ late, ahead, overdue, done }: DeadlineLists) {
  const current = [...overdue.map((miss) => <Miss key={miss.id} miss={miss} open />), ...late.map(withCauses), ...ahead.map(withCauses)];
  return (
    <div className="deadlines">
      {current.length ? (
        <Capped of={current} first={LISTED} step={LISTED * 4} className="items">
          {(item) => item}
        </Capped>
      ) : (
        <Empty title="Everything is on time">No SLA or promise of freshness is overdue or at risk.</Empty>
      )}
      {done.length > 0 && (
        <ul className="items">
          {done.map((miss) => (
            <Miss key={miss.id} miss={miss} open={false} />
          ))}
        </ul>
      )}
    </div>
  );
}
