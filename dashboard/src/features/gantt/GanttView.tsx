import { useMemo } from 'react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { allPages, nodeOf, request } from '@/api/client';
import { GanttDocument, type DagFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { RunPicker, useChosenRun } from '@/features/dag/RunPicker';
import { selecting, Selection } from '@/features/dag/Selection';
import { formatDuration, ticks } from '@/lib/time';
import { setParams, useParams, withParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { Empty, Loaded } from '@/ui/Loaded';
import { Mark, stateName } from '@/ui/State';
import { clock, Time } from '@/ui/Time';
import { useRows } from '@/ui/useRows';
import { timeline, underWay, type Tries } from './timeline';
import './gantt.css';

const readTries = (id: string, signal: AbortSignal) =>
  allPages(async (after) => nodeOf((await request(GanttDocument, { id, after }, signal)).node, 'DagRun').taskInstances);

export default function GanttView({ dag }: { dag: DagFragment }) {
  const chosen = useChosenRun(dag.name);
  const id = chosen.runId ?? '';
  const query = useLive(['gantt', id], (signal) => readTries(id, signal), { enabled: !!id, refreshOn: ({ runId }) => runId === id });
  const mostTries = query.data?.reduce((most, { tries }) => Math.max(most, tries.at(-1)?.number ?? 0), 0) ?? 0;
  const { tries: asked } = useParams();
  const which = asked === 'latest' ? asked : Number(asked) <= mostTries ? Number(asked) : undefined;
  return (
    <div className="split">
      <div className="fill">
        <div className="toolbar">
          <RunPicker {...chosen} />
          {mostTries > 1 && (
            <select
              aria-label="Tries"
              value={which ?? ''}
              onChange={(event) => setParams({ tries: event.target.value }, { replace: true })}
            >
              <option value="">All tries</option>
              <option value="latest">Each task's latest try</option>
              {Array.from({ length: mostTries }, (_, index) => (
                <option key={index} value={index + 1}>{`Try ${index + 1}`}</option>
              ))}
            </select>
          )}
          <span className="grow" />
          <ul className="row small quiet legend" aria-label="Legend">
            {(['QUEUED', 'RUNNING', 'SUCCESS', 'FAILED'] as const).map((state) => (
              <li key={state} className="line">
                <i className="span" data-state={state} />
                {stateName(state)}
              </li>
            ))}
          </ul>
        </div>
        {id ? (
          <Loaded query={query}>{(instances) => <Chart runId={id} instances={instances} which={which} />}</Loaded>
        ) : (
          <Loaded query={chosen.query}>{() => <Empty title="No runs yet" />}</Loaded>
        )}
      </div>
      {id && <Selection runId={id} />}
    </div>
  );
}

function Chart({ runId, instances, which }: { runId: string; which: Tries; instances: Awaited<ReturnType<typeof readTries>> }) {
  const present = clock.useValue();
  const growing = useMemo(() => instances.some(underWay), [instances]);
  const now = growing ? present : 0;
  const { lanes, start, span } = useMemo(() => timeline(instances, now, which), [instances, now, which]);
  const { attach, items, total } = useRows(lanes.length, 26, 36);
  const search = useSearch();
  const { task, index: chosenIndex = '-1' } = useParams();
  if (!lanes.length) return <Empty title="No task of this run has begun" />;
  const marks = ticks(span, task ? 4 : 10);
  const percent = (ms: number) => `${(ms / marks.at(-1)!) * 100}%`;
  return (
    <div className="scroll" ref={attach}>
      <div className="gantt" style={{ height: total }}>
        <div className="lane axis small quiet">
          <span className="clip">
            From <Time at={new Date(start).toISOString()} />
          </span>
          <div>
            {marks.map((ms) => (
              <span key={ms} style={{ left: percent(ms) }}>
                {ms ? formatDuration(ms) : 0}
              </span>
            ))}
          </div>
        </div>
        {items.map(({ index, start: top }) => {
          const { instance, bars } = lanes[index]!;
          const href = (number?: number) =>
            withParams(search, {
              ...selecting(runId, instance.taskName),
              index: instance.mapIndex < 0 ? null : instance.mapIndex,
              try: number,
            });
          const last = bars.at(-1)!;
          return (
            <div
              key={instance.id}
              className="lane"
              style={{ top }}
              data-chosen={instance.taskName === task && String(instance.mapIndex) === chosenIndex}
            >
              <Link className="line" href={href()}>
                <Mark state={instance.state} />
                <span className="clip">{instanceName(instance)}</span>
              </Link>
              <div style={{ backgroundSize: percent(marks[1]!) }}>
                {bars.map((bar, at) => {
                  const label = `${bar.try ? `Try ${bar.try}: ` : ''}${stateName(bar.state)}, ${formatDuration(bar.end - bar.start)}`;
                  return (
                    <Link
                      key={at}
                      href={href(bar.try)}
                      className="span"
                      data-state={bar.state}
                      aria-label={label}
                      title={label}
                      tabIndex={-1}
                      style={{ left: percent(bar.start - start), width: percent(bar.end - bar.start) }}
                    />
                  );
                })}
                <small className="quiet" style={{ left: percent(last.end - start) }}>
                  {formatDuration(last.end - last.start)}
                  {(last.try ?? 0) > 1 && `, try ${last.try}`}
                </small>
              </div>
            </div>
          );
        })}
      </div>
    </div>
  );
}
