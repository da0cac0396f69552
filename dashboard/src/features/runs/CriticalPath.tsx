import { Link } from 'wouter';
import { nodeOf, request } from '@/api/client';
import { CriticalPathDocument, type RunFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { inWords } from '@/lib/messages';
import { runEnded } from '@/lib/states';
import { formatDuration } from '@/lib/time';
import { paths } from '@/lib/url';
import { instanceName, sentence } from '@/lib/words';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { StateLabel } from '@/ui/State';
import { Table } from '@/ui/Table';
import './critical.css';

const lasting = (seconds: number) => formatDuration(seconds * 1000);

export default function CriticalPath({ run: { id, state } }: { run: RunFragment }) {
  const shownZone = zone.useValue();
  const query = useLive(
    ['critical path', id],
    async (signal) => nodeOf((await request(CriticalPathDocument, { id }, signal)).node, 'DagRun').criticalPath,
    { refreshOn: ({ runId }) => runId === id, every: runEnded(state) ? undefined : 5000 },
  );
  return (
    <Loaded query={query}>
      {(steps) => {
        let [waited, ran] = [0, 0];
        const rows = steps.map((step) => {
          const before = waited + ran;
          waited += step.waitingSeconds;
          ran += step.runningSeconds;
          return { ...step, before };
        });
        const share = (seconds: number) => `${(100 * seconds) / (waited + ran || 1)}%`;
        return (
          <div className="fill">
            <div className="toolbar">
              <span className="grow quiet">
                Each task waited for the one above it: {lasting(waited)} of waiting and {lasting(ran)} of running in all
              </span>
            </div>
            <Scroll>
              <Table
                label="Critical path"
                rows={rows}
                rowKey={(row) => row.taskInstanceId}
                empty="No task of this run has ended or is under way"
                columns={[
                  { name: 'Task', cell: (row) => <Link href={paths.task(row.taskInstanceId)}>{instanceName(row)}</Link> },
                  {
                    name: 'Run of',
                    cell: (row) => (
                      <Link href={paths.run(row.runId)} title={inWords(row.runName, shownZone)}>
                        {row.dagName}
                      </Link>
                    ),
                  },
                  { name: 'Through', cell: (row) => row.link && sentence(row.link) },
                  { name: 'State', cell: (row) => <StateLabel state={row.state} /> },
                  { name: 'Waited', cell: (row) => lasting(row.waitingSeconds) },
                  { name: 'Ran', cell: (row) => lasting(row.runningSeconds) },
                  {
                    name: 'Timeline',
                    cell: (row) => (
                      <span className="path-bar" aria-hidden>
                        <i style={{ marginLeft: share(row.before), width: share(row.waitingSeconds) }} />
                        <i style={{ width: share(row.runningSeconds) }} />
                      </span>
                    ),
                  },
                ]}
              />
            </Scroll>
          </div>
        );
      }}
    </Loaded>
  );
}
