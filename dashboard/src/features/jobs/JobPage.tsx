import { Waypoints } from 'lucide-react';
import { Link } from 'wouter';
import { found, request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { JobDocument, JobRunDocument, JobRunsDocument } from '@/api/generated';
import { useApi, useLive } from '@/api/hooks';
import { paths, useParams } from '@/lib/url';
import { DatasetLink, JobLink } from '@/ui/links';
import { keyset, List } from '@/ui/List';
import { Loaded, Problem } from '@/ui/Loaded';
import { Body, Card, Facts, Page } from '@/ui/Page';
import { Mark, StateLabel } from '@/ui/State';
import { Duration, Interval, Time } from '@/ui/Time';
import { Folds, membersOf } from '@/ui/Value';

const LIVENESS = { refreshOn: ofKind('JOB_STATE') };

/** Only a run that has completed is known to have written its outputs. */
const OUTPUTS = { COMPLETE: 'Wrote', RUNNING: 'Is to write', UNKNOWN: 'Is to write', FAILED: 'Was to write', ABORTED: 'Was to write' };

const datasets = (list: { uri: string; dropped?: boolean; facets?: unknown }[]) =>
  list.length > 0 && (
    <ul>
      {list.map(({ uri, dropped, facets }) => (
        <li key={uri}>
          <DatasetLink uri={uri} /> {dropped && <span className="tag warn">Dropped</span>}
          <Folds of={facets} />
        </li>
      ))}
    </ul>
  );

const facetsOf = (facets: unknown) => membersOf(facets).length > 0 && <Folds of={facets} />;

export default function JobPage() {
  const { name = '', run, page } = useParams();
  const query = useLive(['job', name], async (signal) => found((await request(JobDocument, { name }, signal)).job, 'job'), LIVENESS);
  const runs = useApi(JobRunsDocument, { name, after: page }, LIVENESS);
  const shown = run ?? runs.data?.job?.runs[0]?.runId;
  return (
    <Page
      title={query.data?.localName ?? name}
      badges={query.data?.integration && <span className="tag">{query.data.integration}</span>}
      about={query.data && `An outside job in the namespace ${query.data.namespace}`}
      actions={
        <Link className="button" href={paths.lineage({ job: name })}>
          <Waypoints />
          Lineage
        </Link>
      }
    >
      <Loaded query={query}>
        {(job) => (
          <Body>
            <div className="columns">
              <Card title="Runs">
                <List
                  query={runs}
                  page={(data) => keyset(data.job?.runs ?? [], (one) => one.runId)}
                  label="Runs"
                  rowKey={(row) => row.runId}
                  empty="It has reported no run"
                  columns={[
                    {
                      name: 'Run',
                      cell: (row) => (
                        <Link className="mono" href={paths.job(name, row.runId)}>
                          {row.runId.slice(-12)}
                        </Link>
                      ),
                    },
                    { name: 'State', cell: (row) => <StateLabel state={row.state} /> },
                    { name: 'Started', cell: (row) => <Time at={row.startedAt} /> },
                    { name: 'Duration', cell: (row) => <Duration of={row} /> },
                    { name: 'Nominal time', cell: (row) => row.nominalTime && <Interval {...row.nominalTime} /> },
                  ]}
                />
              </Card>
              <div className="stack">
                <Card title="Details" padded>
                  <Facts
                    of={{
                      Name: job.name,
                      Reads: datasets(job.inputs.map((uri) => ({ uri }))),
                      Writes: datasets(job.outputs.map((uri) => ({ uri }))),
                      Facets: facetsOf(job.facets),
                    }}
                  />
                </Card>
                {shown && (
                  <Card title={run ? 'The chosen run' : 'Its latest run'}>
                    <JobRun id={shown} />
                  </Card>
                )}
              </div>
            </div>
          </Body>
        )}
      </Loaded>
    </Page>
  );
}

function JobRun({ id }: { id: string }) {
  const query = useLive(['job run', id], async (signal) => found((await request(JobRunDocument, { id }, signal)).jobRun, 'run'), LIVENESS);
  return (
    <Loaded query={query}>
      {(run) => (
        <div className="pad stack">
          <Problem error={run.error} />
          <Facts
            of={{
              ID: <code>{run.runId}</code>,
              State: <StateLabel state={run.state} />,
              'Started by': run.parent && <JobLink name={run.parent.jobName} run={run.parent.runId} />,
              Task: run.taskInstanceId && <Link href={paths.task(run.taskInstanceId)}>The task instance behind it</Link>,
              'It started': run.children.length > 0 && (
                <ul>
                  {run.children.map((child) => (
                    <li key={child.runId}>
                      <span className="line">
                        <Mark state={child.state} />
                        <JobLink name={child.jobName} run={child.runId} />
                      </span>
                    </li>
                  ))}
                </ul>
              ),
              Read: datasets(run.inputs),
              [OUTPUTS[run.state]]: datasets(run.outputs),
              Facets: facetsOf(run.facets),
            }}
          />
        </div>
      )}
    </Loaded>
  );
}
