import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { DurationsDocument, type DagFragment, type GridRunFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { RunCount, useRunCount } from '@/features/dag/RunCount';
import { elapsed, formatDuration, ticks } from '@/lib/time';
import { paths, setParams, useParams, withParams } from '@/lib/url';
import { SearchBox } from '@/ui/Form';
import { Empty, Loaded } from '@/ui/Loaded';
import { Body, Card } from '@/ui/Page';
import { stateName, stateOf } from '@/ui/State';
import { Table } from '@/ui/Table';
import { useDagTime } from '@/ui/Time';
import { sparkline, statistics } from './statistics';
import './durations.css';

const LISTED = 200;

export default function DurationsView({ dag: { name, timezone } }: { dag: DagFragment }) {
  const count = useRunCount();
  const { task, q = '' } = useParams();
  const search = useSearch();
  const query = useApi(
    DurationsDocument,
    { name, runs: count },
    { refreshOn: ({ kind, dagName }) => kind === 'RUN_STATE' && dagName === name, keepPrevious: true },
  );
  return (
    <Loaded query={query}>
      {({ dag }) => {
        if (!dag?.grid.runs.length) return <Empty title="No runs yet" />;
        const { runs, durations } = dag.grid;
        const tasks = durations
          .map((one) => {
            const series = one.seconds.map((seconds) => (seconds === null ? null : seconds * 1000));
            return { name: one.task, series, ...statistics(series) };
          })
          .toSorted((a, b) => b.median - a.median);
        const chosen = tasks.find((one) => one.name === task);
        const figure = (title: string, key: 'median' | 'longest' | 'latest') => ({
          name: title,
          sort: (row: (typeof tasks)[number]) => row[key],
          cell: (row: (typeof tasks)[number]) => formatDuration(row[key]),
        });
        return (
          <Body>
            <Card
              title={chosen ? `Duration of ${chosen.name}` : 'Duration of each run'}
              aside={
                <>
                  {chosen && (
                    <button className="button" onClick={() => setParams({ task: null })}>
                      Whole runs
                    </button>
                  )}
                  <RunCount value={count} />
                </>
              }
            >
              <Bars
                dag={name}
                zone={timezone}
                task={chosen?.name}
                runs={runs}
                series={chosen?.series ?? runs.map((run) => (run.endedAt ? elapsed(run, 0) : null))}
              />
            </Card>
            <Card
              title={tasks.length > LISTED ? `The ${LISTED} slowest tasks` : 'Tasks, the slowest first'}
              aside={<SearchBox label="Filter tasks" />}
            >
              <Table
                label="Task durations"
                rows={tasks.filter((row) => row.name.toLowerCase().includes(q.toLowerCase())).slice(0, LISTED)}
                rowKey={(row) => row.name}
                empty="No such task has run"
                columns={[
                  {
                    name: 'Task',
                    sort: (row) => row.name,
                    cell: (row) => <Link href={withParams(search, { task: row.name })}>{row.name}</Link>,
                  },
                  {
                    name: 'Trend',
                    cell: (row) => (
                      <svg className="spark" width={240} height={20} viewBox="0 0 240 20" preserveAspectRatio="none" aria-hidden>
                        <path d={sparkline(row.series, 240, 20)} />
                      </svg>
                    ),
                  },
                  figure('Median', 'median'),
                  figure('Longest', 'longest'),
                  figure('Latest', 'latest'),
                ]}
              />
            </Card>
          </Body>
        );
      }}
    </Loaded>
  );
}

function Bars({
  dag,
  zone,
  task,
  runs,
  series,
}: {
  dag: string;
  zone: string;
  task?: string;
  runs: GridRunFragment[];
  series: (number | null)[];
}) {
  const format = useDagTime(zone);
  const { median, longest } = statistics(series);
  const marks = ticks(longest, 4);
  const percent = (ms: number) => `${(ms / marks.at(-1)!) * 100}%`;
  return (
    <figure className="bars small quiet">
      <div>
        {marks.map((ms) => (
          <span key={ms} className="rule" style={{ bottom: percent(ms) }}>
            <span>{ms ? formatDuration(ms) : 0}</span>
          </span>
        ))}
        {runs.map((run, index) => {
          const ms = series[index] ?? null;
          const label = `${format(run.logicalDate)}: ${ms === null ? 'no duration' : formatDuration(ms)} (run: ${stateName(stateOf(run))})`;
          return (
            <Link key={run.id} href={paths.dag(dag, '', { run: run.id, task })} aria-label={label} title={label}>
              {ms !== null && <i data-state={task ? undefined : stateOf(run)} style={{ height: percent(ms) }} />}
            </Link>
          );
        })}
        <span className="rule median" style={{ bottom: percent(median) }} />
      </div>
      <figcaption>
        <span>{format(runs[0]!.logicalDate)}</span>
        <span>The dashed line is the median, {formatDuration(median)}</span>
        <span>{format(runs.at(-1)!.logicalDate)}</span>
      </figcaption>
    </figure>
  );
}
