import type { ReactNode } from 'react';
import { ofKind } from '@/api/feed';
import { ImpactDocument, type AffectedFragment, type ImpactQueryVariables, type RiskFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { plural } from '@/lib/words';
import { Capped } from '@/ui/Capped';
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
          {!blocked.length && !stale.length && !deadlines.some((risk) => risk.endangered) && (
            <p className="quiet">It blocks nothing now, and has left nothing stale.</p>
          )}
          <AffectedRuns title="Blocked" runs={blocked} />
          <AffectedRuns title="Stale" runs={stale} />
          {deadlines.length > 0 && (
            <div className="stack tight">
              <h3>Deadlines that depend on it</h3>
              <Capped of={deadlines} first={LISTED} className="stack tight">
                {(risk, index) => <Risk key={index} risk={risk} />}
              </Capped>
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
              <Capped
                of={[
                  ...dags.map((name) => <DagLink key={`dag ${name}`} name={name} />),
                  ...datasets.map((uri) => <DatasetLink key={`dataset ${uri}`} uri={uri} />),
                  ...jobs.map((name) => <JobLink key={`job ${name}`} name={name} />),
                ]}
                first={LISTED}
                className="downstream"
              >
                {(link) => (
                  <li key={link.key} className="clip">
                    {link}
                  </li>
                )}
              </Capped>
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
      <Capped of={runs} first={LISTED} className="stack tight">
        {({ dagName, runId, logicalDate, timezone, state, sentence, depth }, index) => (
          <li key={index} style={{ marginLeft: Math.min(depth, 4) * 16 }}>
            <div className="row wrap">
              <Mark state={state ?? 'NONE'} />
              <DagLink name={dagName} />
              {runId && logicalDate && <RunLink id={runId} logicalDate={logicalDate} dag={{ timezone }} />}
            </div>
            <p className="small quiet wrap under-mark">
              <Sentence parts={sentence} zone={timezone} />
            </p>
          </li>
        )}
      </Capped>
    </div>
  );
}

export function Risk({ risk, children }: { risk: RiskFragment; children?: ReactNode }) {
  const { missed, endangered, dagName, datasetUri, runId, logicalDate, timezone, deadline, sentence } = risk;
  return (
    <li>
      <div className="row">
        <span className={`tag ${missed ? 'bad' : endangered ? 'warn' : 'good'}`}>
          {missed ? 'Late' : endangered ? 'At risk' : 'On time'}
        </span>
        <span className="grow clip">
          {datasetUri ? <DatasetLink uri={datasetUri} /> : <DagLink name={dagName} />}{' '}
          {runId && logicalDate && <RunLink id={runId} logicalDate={logicalDate} dag={{ timezone }} />}
        </span>
        <span className="small quiet">
          due <Ago at={deadline} />
        </span>
      </div>
      <p className="small quiet wrap">
        <Sentence parts={sentence} zone={timezone} />
      </p>
      {children}
    </li>
  );
}

/** Whether what missed its deadline has been done since. */
export const MissTag = ({ open }: { open: boolean }) => (
  <span className={open ? 'tag bad' : 'tag'}>{open ? 'Still open' : 'Done since'}</span>
);
