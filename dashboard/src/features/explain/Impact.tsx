import { ofKind } from '@/api/feed';
import { ImpactDocument, type AffectedFragment, type ImpactQueryVariables, type RiskFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { plural } from '@/lib/words';
import { DagLink, DatasetLink, JobLink, RunLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Mark } from '@/ui/State';
import { Ago, Sentence } from '@/ui/Time';
import './explain.css';

export const IMPACT_LIVENESS = { refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE', 'DAG_CHANGE', 'DATASET_UPDATE', 'SLA_MISS', 'SLA_RISK') };

const LISTED = 50;

/** What depends on a run, a task or a dataset. */
export function Impact(subject: ImpactQueryVariables) {
  return (
    <Loaded query={useApi(ImpactDocument, subject, IMPACT_LIVENESS)}>
      {({ impact: { blocked, stale, deadlines, dags, datasets, jobs, owners, truncated } }) => (
        <div className="stack">
          {!blocked.length && !stale.length && !deadlines.length && (
            <p className="quiet">It blocks nothing now, and has left nothing stale.</p>
          )}
          <AffectedRuns title="Blocked" runs={blocked} />
          <AffectedRuns title="Stale" runs={stale} />
          {deadlines.length > 0 && (
            <div className="stack tight">
              <h3>Deadlines at stake</h3>
              <ul className="stack tight">
                {deadlines.slice(0, LISTED).map((risk, index) => (
                  <Risk key={index} risk={risk} />
                ))}
              </ul>
            </div>
          )}
          {owners.length > 0 && (
            <p>
              <b>People to tell:</b> {owners.join(', ')}
            </p>
          )}
          {dags.length + datasets.length + jobs.length > 0 && (
            <details>
              <summary>
                Downstream: {plural(dags.length, 'DAG')} and {plural(datasets.length, 'dataset')}
                {jobs.length > 0 && `, with ${plural(jobs.length, 'outside job')}`}
              </summary>
              <ul className="downstream">
                {dags.slice(0, 10 * LISTED).map((name) => (
                  <li key={name} className="clip">
                    <DagLink name={name} />
                  </li>
                ))}
                {datasets.slice(0, 10 * LISTED).map((uri) => (
                  <li key={uri} className="clip">
                    <DatasetLink uri={uri} />
                  </li>
                ))}
                {jobs.slice(0, 10 * LISTED).map((name) => (
                  <li key={name} className="clip">
                    <JobLink name={name} />
                  </li>
                ))}
              </ul>
            </details>
          )}
          {truncated && <p className="quiet">There is more than can be listed.</p>}
        </div>
      )}
    </Loaded>
  );
}

function AffectedRuns({ title, runs }: { title: string; runs: AffectedFragment[] }) {
  if (!runs.length) return null;
  return (
    <div className="stack tight">
      <h3>
        {title}: {plural(runs.length, 'run')}
      </h3>
      <ul className="stack tight">
        {runs.slice(0, LISTED).map(({ dagName, runId, logicalDate, state, sentence, depth }, index) => (
          <li key={index} style={{ marginLeft: Math.min(depth, 4) * 16 }}>
            <div className="row">
              <Mark state={state ?? 'NONE'} />
              <DagLink name={dagName} />
              {runId && logicalDate && <RunLink id={runId} logicalDate={logicalDate} />}
            </div>
            <p className="small quiet wrap under-mark">
              <Sentence parts={sentence} />
            </p>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Risk({ risk }: { risk: RiskFragment }) {
  const { missed, dagName, datasetUri, runId, logicalDate, deadline, sentence } = risk;
  return (
    <li>
      <div className="row">
        <span className={missed ? 'tag bad' : 'tag warn'}>{missed ? 'Late' : 'At risk'}</span>
        <span className="grow clip">
          {datasetUri ? <DatasetLink uri={datasetUri} /> : <DagLink name={dagName} />}{' '}
          {runId && logicalDate && <RunLink id={runId} logicalDate={logicalDate} />}
        </span>
        <span className="small quiet">
          due <Ago at={deadline} />
        </span>
      </div>
      <p className="small quiet wrap">
        <Sentence parts={sentence} />
      </p>
    </li>
  );
}
