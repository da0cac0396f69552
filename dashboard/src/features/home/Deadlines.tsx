import { nodesOf } from '@/api/client';
import { type DeadlinesQuery } from '@/api/generated';
import { Risk } from '@/features/explain/Impact';
import { DagLink, RunLink } from '@/ui/links';
import { Empty } from '@/ui/Loaded';
import { Ago, Sentence } from '@/ui/Time';

const LISTED_RISKS = 8;

export function Deadlines({ risks, slaMisses }: DeadlinesQuery) {
  const misses = nodesOf(slaMisses).toReversed();
  if (!risks.length && !misses.length)
    return <Empty title="Everything is on time">No SLA or promise of freshness is missed or at risk.</Empty>;
  return (
    <ul className="items">
      {risks.slice(0, LISTED_RISKS).map((risk, index) => (
        <Risk key={index} risk={risk} />
      ))}
      {risks.length > LISTED_RISKS && (
        <li>
          <details>
            <summary>{risks.length - LISTED_RISKS} more</summary>
            <ul className="stack tight">
              {risks.slice(LISTED_RISKS).map((risk, index) => (
                <Risk key={index} risk={risk} />
              ))}
            </ul>
          </details>
        </li>
      )}
      {misses.map(({ id, dag, run, sentence, detectedAt }) => (
        <li key={id}>
          <div className="row">
            <span className="tag">Missed</span>
            <span className="grow clip">
              <DagLink name={dag.name} /> {run && <RunLink {...run} />}
            </span>
            <span className="small quiet">
              <Ago at={detectedAt} />
            </span>
          </div>
          <p className="small quiet wrap">
            <Sentence parts={sentence} />
          </p>
        </li>
      ))}
    </ul>
  );
}
