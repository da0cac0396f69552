import { ChevronDown } from 'lucide-react';
import { useMemo } from 'react';
import { useSearch } from 'wouter/use-browser-location';
import type { DagFragment, TaskFragment, TaskState } from '@/api/generated';
import { RunPicker, useChosenRun } from '@/features/dag/RunPicker';
import { selecting, Selection } from '@/features/dag/Selection';
import { useTasks } from '@/features/dag/useTasks';
import { useRunStates } from '@/features/runs/useRunStates';
import { Flow } from '@/flow/Flow';
import { cardSize, NodeCard } from '@/flow/NodeCard';
import { currentPath } from '@/lib/root';
import { summarize, TASK_STATES } from '@/lib/states';
import { namesIn, setParams, toggled, useParams, withParams } from '@/lib/url';
import { plural, shortName } from '@/lib/words';
import { SearchBox } from '@/ui/Form';
import { Empty, Loaded, Problem } from '@/ui/Loaded';
import { Legend } from '@/ui/State';
import { find, fold, type Vertex } from './shape';

/** A graph of fewer tasks can be taken in at a glance. */
const SEARCHED_FROM = 30;

export default function GraphView({ dag }: { dag: DagFragment }) {
  const chosen = useChosenRun(dag.name);
  const states = useRunStates(chosen.runId);
  const run = chosen.runId ? states.data : undefined;
  const version = useTasks(run?.versionId ?? dag.currentVersion.id);
  const groups = version.data?.groups ?? [];
  return (
    <div className="split">
      <div className="fill">
        <div className="toolbar">
          <RunPicker {...chosen} />
          {(version.data?.tasks.length ?? 0) > SEARCHED_FROM && <SearchBox label="Find a task" />}
          {groups.length > 0 && (
            <>
              <button className="button" onClick={() => setParams({ fold: groups.map(({ name }) => name).join(',') }, { replace: true })}>
                Fold all
              </button>
              <button className="button" onClick={() => setParams({ fold: null }, { replace: true })}>
                Unfold all
              </button>
            </>
          )}
          {run && run.versionId !== dag.currentVersion.id && <span className="tag warn">As it was in version {run.version}</span>}
          <Problem error={states.error} />
          <span className="grow" />
          <Legend states={TASK_STATES.filter((state) => run?.instances.some((instance) => instance.state === state))} />
        </div>
        <Loaded query={version}>
          {(loaded) =>
            loaded.tasks.length ? (
              <TaskGraph {...loaded} runId={chosen.runId} instances={run?.instances} />
            ) : (
              <Empty title="This DAG has no tasks" />
            )
          }
        </Loaded>
      </div>
      {chosen.runId && <Selection runId={chosen.runId} />}
    </div>
  );
}

function describe({ action, settings: { setup, teardown, branch, triggerRule } }: TaskFragment) {
  const rule = triggerRule !== 'ALL_SUCCESS' && !teardown && triggerRule.toLowerCase();
  return [action, setup && 'setup', teardown && 'teardown', branch && 'branch', rule].filter(Boolean).join(' · ');
}

interface Props {
  tasks: TaskFragment[];
  groups: { name: string; parent: string }[];
  runId?: string;
  instances?: { taskName: string; mapIndex: number; state: TaskState }[];
}

function TaskGraph({ tasks, groups, runId, instances }: Props) {
  const { fold: foldParam, task: chosen, q } = useParams();
  const search = useSearch();
  const { vertices, shape, byName } = useMemo(() => {
    const folded = fold(tasks, groups, namesIn(foldParam));
    const named = new Map(tasks.map((task) => [task.name, task]));
    const size = ({ id, is, parent }: Vertex) => {
      const task = named.get(id);
      return is === 'frame'
        ? {}
        : cardSize(shortName(id, parent), task ? describe(task) + (task.settings.mapped ? ' · 00 of 00 done' : '') : '000 tasks');
    };
    const nodes = [...folded.vertices.values()].map((vertex) => ({ id: vertex.id, parent: vertex.parent, ...size(vertex) }));
    return { vertices: folded.vertices, shape: { nodes, edges: folded.edges }, byName: named };
  }, [tasks, groups, foldParam]);
  const byTask = useMemo(
    () => Map.groupBy(instances?.filter(({ state }) => state !== 'REMOVED') ?? [], ({ taskName }) => taskName),
    [instances],
  );
  const focus = useMemo(() => (q ? find(vertices, q) : chosen), [vertices, q, chosen]);

  const draw = (id: string) => {
    const vertex = vertices.get(id);
    if (!vertex) return null;
    const title = shortName(id, vertex.parent);
    const refold = { fold: toggled(namesIn(foldParam), id) };
    if (vertex.is === 'frame') {
      return (
        <div className="group-frame">
          <button className="line" aria-label={`Fold ${id}`} onClick={() => setParams(refold)}>
            <ChevronDown />
            {title}
          </button>
        </div>
      );
    }
    const own = vertex.tasks.flatMap((name) => byTask.get(name) ?? []);
    const state = summarize(own.map((instance) => instance.state));
    const task = byName.get(id);
    if (!task)
      return (
        <NodeCard
          title={title}
          detail={plural(vertex.tasks.length, 'task')}
          state={state}
          look="stacked"
          current={id === focus}
          href={withParams(search, refold) || currentPath()}
        />
      );
    const items = own.filter(({ mapIndex }) => mapIndex >= 0);
    const progress = !task.settings.mapped
      ? ''
      : items.length
        ? ` · ${items.filter((item) => item.state === 'SUCCESS').length} of ${items.length} done`
        : ' · mapped';
    return (
      <NodeCard
        title={title}
        detail={describe(task) + progress}
        state={state}
        look={task.settings.mapped ? 'stacked' : ''}
        current={id === chosen || id === focus}
        href={withParams(search, { ...selecting(runId, id), q: null })}
      />
    );
  };
  return (
    <Flow
      label="Tasks"
      shape={shape}
      draw={draw}
      focus={focus}
      tooLarge={groups.length ? 'Fold some groups, or use the grid.' : 'The grid lists every task.'}
    />
  );
}
