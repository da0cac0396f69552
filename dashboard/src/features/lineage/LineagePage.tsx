import { Database, Plug, SquareFunction, TriangleAlert, Waypoints, Workflow } from 'lucide-react';
import { useMemo, useState } from 'react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { ofKind } from '@/api/feed';
import { LineageDocument, type LineageRef } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { CHECK_SUMMARIES } from '@/features/checks/parts';
import { useFailingChecks } from '@/features/checks/useFailingChecks';
import { useLatestRuns } from '@/features/dags/useLatestRuns';
import { Impact } from '@/features/explain/Impact';
import { CentrePicker, ReachFilters, useReach } from '@/flow/filters';
import { Flow } from '@/flow/Flow';
import { cardSize, DAG_LINKS, EdgeLegend, NodeCard } from '@/flow/NodeCard';
import { fromWallClock, wallClock } from '@/lib/time';
import { oneOf, paths, setFilter, setParams, useParams, withParams, type Params } from '@/lib/url';
import { sentence } from '@/lib/words';
import { Segments } from '@/ui/Form';
import { Empty, Loaded } from '@/ui/Loaded';
import { Page, Scroll, Side } from '@/ui/Page';
import { ColumnGraph } from './ColumnGraph';
import { NodeDetails } from './NodeDetails';
import { byDag, identified, splitUri, within, type Graph } from './reach';

const centring = (on: Params) => ({ dataset: null, dag: null, task: null, job: null, column: null, ...on });

export default function LineagePage() {
  const { dataset, dag, task, job, column, level: asked, impact, details } = useParams();
  // The panel is open at first, unless it would hide the graph.
  const panel = impact ? 'impact' : (details ?? (innerWidth < 1100 ? '0' : '1')) === '1' ? 'details' : undefined;
  const show = (one?: typeof panel) => setFilter({ impact: one === 'impact' ? 1 : null, details: one === 'details' ? 1 : 0 });
  const levels = dataset ? (['dags', 'tasks', 'columns'] as const) : (['dags', 'tasks'] as const);
  const level = oneOf(asked, levels) ?? 'dags';
  const name = dataset ?? job ?? (dag && task ? `${dag}/${task}` : dag);
  const page = dataset ? paths.dataset(dataset) : job ? paths.job(job) : paths.dag(dag ?? '');
  const picker = (
    <CentrePicker label={name ?? 'Choose where to start'} onPick={(kind, picked) => setParams(centring({ [kind]: picked }))} />
  );
  return (
    <Page
      title="Lineage"
      about={
        <>
          <span className="grow">Where data comes from and where it goes. Choose any node to centre on it.</span>
          {name && level !== 'columns' && <EdgeLegend kinds={DAG_LINKS} />}
        </>
      }
      actions={
        name && (
          <>
            {(['details', 'impact'] as const).map((one) => (
              <button key={one} className="button" aria-pressed={panel === one} onClick={() => show(panel === one ? undefined : one)}>
                {sentence(one)}
              </button>
            ))}
            <Link className="button" href={page}>
              Open the {dataset ? 'dataset' : job ? 'job' : 'DAG'}
            </Link>
          </>
        )
      }
    >
      {name ? (
        <div className="split">
          <div className="fill">
            <div className="toolbar">
              {picker}
              <ReachFilters />
              <Segments
                label="Detail"
                options={levels}
                value={level}
                name={(one) => ({ dags: 'DAGs', tasks: 'Tasks', columns: 'Columns' })[one]}
                onChange={(one) => setFilter({ level: one, column: null, ...(one === 'dags' && { task: null }) })}
              />
              {level !== 'columns' && <AsOfFilter />}
            </div>
            {dataset && level === 'columns' ? (
              <ColumnGraph dataset={dataset} column={column} />
            ) : (
              <NodeGraph from={{ dataset, dag, task, job }} tasks={level === 'tasks'} />
            )}
          </div>
          {panel && (
            <Side title={panel === 'impact' ? 'Impact' : dataset || job ? splitUri(name)[0] : name} narrow onClose={() => show()}>
              <Scroll className="scroll pad">
                {panel === 'impact' ? <Impact of={{ dataset, dag, task, job }} /> : <NodeDetails of={{ dataset, dag, task, job }} />}
              </Scroll>
            </Side>
          )}
        </div>
      ) : (
        <Empty title="Start from a dataset, a DAG or an outside job" icon={Waypoints}>
          {picker}
        </Empty>
      )}
    </Page>
  );
}

/** The moment at which the graph is shown; undefined for the present. */
function useAsOf() {
  const instant = Date.parse(useParams().asOf ?? '');
  return Number.isNaN(instant) ? undefined : new Date(instant).toISOString();
}

function AsOfFilter() {
  const [asOf, shownZone] = [useAsOf(), zone.useValue()];
  return (
    <label className="line">
      As of
      <input
        key={shownZone}
        type="datetime-local"
        max="9999-12-31T23:59"
        defaultValue={asOf && wallClock(asOf, shownZone).slice(0, 16).replace(' ', 'T')}
        // A year is below 1970 while it is being typed.
        onChange={({ target: { value } }) => setFilter({ asOf: value >= '1970' ? fromWallClock(value, shownZone) : null })}
      />
    </label>
  );
}

function cardOf({ kind, name, dag, task }: Graph['nodes'][number]) {
  const [last, place] = splitUri(name);
  switch (kind) {
    case 'DATASET':
      return { title: last, detail: place, icon: <Database />, look: 'round', centre: { dataset: name } };
    case 'JOB':
      return { title: last, detail: `Outside job · ${place}`, icon: <Plug />, look: 'outside', centre: { job: name } };
    case 'TASK':
      return { title: task, detail: dag, icon: <SquareFunction />, centre: { dag, task } };
    case 'DAG':
      return { title: name, detail: 'DAG', icon: <Workflow />, centre: { dag } };
  }
}

const SIDES = { UPSTREAM: 'upstream', DOWNSTREAM: 'downstream', BOTH: 'upstream or downstream' };

function NodeGraph({ from, tasks }: { from: LineageRef; tasks: boolean }) {
  const { direction, depth } = useReach();
  const search = useSearch();
  const asOf = useAsOf();
  const refreshOn = asOf ? undefined : ofKind('DAG_CHANGE', 'JOB_STATE');
  const query = useApi(LineageDocument, { from, direction, asOf }, { refreshOn, keepPrevious: true });
  const whole = query.data?.lineage;
  const { nodes, shape, focus } = useMemo(() => {
    const graph = whole ? within(tasks ? identified(whole) : byDag(identified(whole)), direction, depth) : { nodes: [], edges: [] };
    const size = ({ title, detail }: ReturnType<typeof cardOf>) => cardSize(title, detail);
    return {
      nodes: new Map(graph.nodes.map((node) => [node.id, node])),
      focus: graph.nodes.find((node) => node.depth === 0)?.id,
      shape: { nodes: graph.nodes.map((node) => ({ id: node.id, ...size(cardOf(node)) })), edges: graph.edges },
    };
  }, [whole, tasks, direction, depth]);
  const [inSight, setInSight] = useState<string[]>([]);
  const dags = useLatestRuns(inSight.map((id) => nodes.get(id)).flatMap((node) => (node?.kind === 'DAG' ? [node.name] : [])));
  const failingChecks = useFailingChecks();
  const draw = (id: string) => {
    const node = nodes.get(id);
    if (!node) return null;
    const { centre, ...card } = cardOf(node);
    const checks = node.kind === 'DATASET' && !asOf ? failingChecks.get(node.name) : undefined;
    return (
      <NodeCard
        {...card}
        state={node.kind === 'DAG' && !asOf ? dags?.get(node.name)?.state : undefined}
        {...(checks && { detail: CHECK_SUMMARIES[checks], icon: <TriangleAlert /> })}
        {...(checks === 'FAILED' && { state: 'FAILED' })}
        current={node.depth === 0}
        href={withParams(search, centring(centre))}
      />
    );
  };
  if (asOf && whole?.nodes.length === 0 && !whole.truncated)
    return <Empty title="Nothing read or wrote it at that time" icon={Waypoints} />;
  if (whole && !whole.truncated && !query.error && nodes.size <= 1)
    return (
      <Empty title={`Nothing is known to lie ${SIDES[direction]} of it`} icon={Waypoints}>
        Lineage comes from the <code>inlets</code> and <code>outlets</code> of tasks, from links between DAGs, and from OpenLineage events.
      </Empty>
    );
  return (
    <Loaded query={query}>
      {({ lineage }) => (
        <>
          {lineage.truncated && (
            <p className="banner">
              The graph goes on past the nearest 5,000 tasks and datasets{asOf && ', or some versions of DAGs from then are no longer kept'}
              .
            </p>
          )}
          <Flow
            label="Lineage"
            mapped
            shape={shape}
            draw={draw}
            focus={focus}
            onSight={setInSight}
            tooLarge="Choose a direction or a smaller depth."
          />
        </>
      )}
    </Loaded>
  );
}
