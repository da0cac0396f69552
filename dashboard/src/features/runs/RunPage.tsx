import { Link, useParams as useRoute } from 'wouter';
import { nodeOf, request } from '@/api/client';
import { RunTasksDocument, type RunFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { Impact } from '@/features/explain/Impact';
import { Why } from '@/features/explain/Why';
import { Log } from '@/features/logs/Log';
import { instanceBulk, instanceColumns } from '@/features/tasks/columns';
import { oneOf, paths, setParams, useParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { forwards, Pager } from '@/ui/List';
import { Loaded } from '@/ui/Loaded';
import { Body, Card, Page, Scroll, Side, Tabs } from '@/ui/Page';
import { StateLabel, stateOf } from '@/ui/State';
import { Table } from '@/ui/Table';
import { Duration, Time, useDagTime } from '@/ui/Time';
import { onDemand } from '@/ui/onDemand';
import { RunButtons, RunFacts, useRun } from './parts';

const Provenance = onDemand(() => import('./Provenance'));
const CriticalPath = onDemand(() => import('./CriticalPath'));

const TABS = ['overview', 'provenance', 'path', 'callbacks'] as const;

export default function RunPage() {
  const { id = '' } = useRoute();
  const tab = oneOf(useParams().tab, TABS) ?? 'overview';
  const query = useRun(id);
  const run = query.data;
  const format = useDagTime(run?.dag.timezone);
  const View = { overview: Overview, provenance: Provenance, path: CriticalPath, callbacks: Callbacks }[tab];
  return (
    <Page
      title={run ? `${run.dag.name} · ${format(run.logicalDate)}` : 'Run'}
      badges={run && <StateLabel state={stateOf(run)} />}
      actions={run && <RunButtons run={run} />}
      about={
        run && (
          <>
            {Object.entries({ '': 'In the grid', graph: 'Graph', gantt: 'Gantt', code: 'Code' }).map(([view, name]) => (
              <Link key={view} href={paths.dag(run.dag.name, view, { run: id })}>
                {name}
              </Link>
            ))}
          </>
        )
      }
      tabs={<Tabs label="Views" ids={TABS} names={{ path: 'Critical path' }} current={tab} />}
    >
      <Loaded query={query}>{(loaded) => <View key={id} run={loaded} />}</Loaded>
    </Page>
  );
}

function Overview({ run }: { run: RunFragment }) {
  const { id } = run;
  const { page: after } = useParams();
  const tasks = useLive(
    ['run tasks', id, after],
    async (signal) => forwards(nodeOf((await request(RunTasksDocument, { id, after }, signal)).node, 'DagRun').taskInstances),
    { refreshOn: ({ runId }) => runId === id },
  );
  return (
    <Body>
      <div className="columns">
        <div className="stack">
          {run.state !== 'SUCCESS' && !run.canceled && (
            <Card title="Why" padded>
              <Why id={id} fine="Nothing holds it back." />
            </Card>
          )}
          <Card title="Tasks">
            <Loaded query={tasks}>
              {({ rows, next }) => (
                <>
                  <Table
                    label="Task instances"
                    rows={rows}
                    rowKey={(row) => row.id}
                    columns={instanceColumns()}
                    bulk={instanceBulk(() => run)}
                    empty="This run has no task instances"
                  />
                  <Pager next={next} />
                </>
              )}
            </Loaded>
          </Card>
        </div>
        <div className="stack">
          <Card title="Details" padded>
            <RunFacts run={run} />
          </Card>
          <Card title="Impact" padded>
            <Impact id={id} />
          </Card>
        </div>
      </div>
    </Body>
  );
}

function Callbacks({ run }: { run: RunFragment }) {
  const { callback } = useParams();
  const chosen = run.callbacks.find(({ id }) => id === callback);
  return (
    <div className="split">
      <div className="fill">
        <Scroll>
          <Table
            label="Callbacks"
            rows={run.callbacks}
            rowKey={(row) => row.id}
            empty="No callback has run"
            hint="Actions under on_success, on_failure, on_retry, on_sla_miss and on_approval are listed here."
            columns={[
              { name: 'Occasion', cell: (row) => <Link href={`?tab=callbacks&callback=${row.id}`}>{row.occasion}</Link> },
              { name: 'About', cell: (row) => (row.taskName ? instanceName(row) : 'The run') },
              { name: 'State', cell: (row) => <StateLabel state={row.state} /> },
              { name: 'Started', cell: (row) => <Time at={row.startedAt} /> },
              { name: 'Duration', cell: (row) => <Duration of={row} /> },
              { name: 'Error', cell: (row) => <span className="bad">{row.error}</span> },
            ]}
          />
        </Scroll>
      </div>
      {chosen && (
        <Side title={chosen.occasion} onClose={() => setParams({ callback: null })}>
          <Log key={chosen.id} id={chosen.id} name={chosen.occasion} />
        </Side>
      )}
    </div>
  );
}
