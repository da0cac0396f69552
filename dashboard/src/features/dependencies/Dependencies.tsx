import { X } from 'lucide-react';
import { useMemo, useState } from 'react';
import { ofKind } from '@/api/feed';
import { DagDependenciesDocument, type DagDependenciesQuery } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useLatestRuns } from '@/features/dags/useLatestRuns';
import { CentrePicker, ReachFilters, useReach } from '@/flow/filters';
import { Flow } from '@/flow/Flow';
import { cardSize, DAG_LINKS, EdgeLegend, NodeCard } from '@/flow/NodeCard';
import { paths, setFilter, setParams, useParams } from '@/lib/url';
import { Check } from '@/ui/Form';
import { Empty, Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { stateName } from '@/ui/State';

export default function Dependencies() {
  const { dag, labels } = useParams();
  const reach = useReach();
  const query = useApi(DagDependenciesDocument, dag ? { dag, ...reach } : {}, { refreshOn: ofKind('DAG_CHANGE'), keepPrevious: true });
  return (
    <Page title="Dependencies" about="Which DAGs start, or wait for, which. Each shows the state of its latest run.">
      <div className="fill">
        <div className="toolbar">
          <CentrePicker label={dag ?? 'Centre on a DAG'} only="dag" onPick={(_, name) => setParams({ dag: name })} />
          {dag && (
            <>
              <button className="button icon" aria-label="Show all DAGs" title="Show all DAGs" onClick={() => setParams({ dag: null })}>
                <X />
              </button>
              <ReachFilters />
            </>
          )}
          <Check
            label="Name the datasets and tasks"
            checked={!!labels}
            onChange={(event) => setFilter({ labels: event.target.checked ? 1 : null })}
          />
          <span className="grow" />
          <EdgeLegend kinds={DAG_LINKS} />
        </div>
        <Loaded query={query}>
          {({ dagDependencies }) =>
            dagDependencies.length ? (
              <DagGraph links={dagDependencies} centre={dag} labelled={!!labels} />
            ) : (
              <Empty title={dag ? `${dag} has no such links` : 'No DAG depends on another'}>
                Link DAGs with <code>needs</code>, <code>on_datasets</code>, <code>wait_for</code> or <code>trigger_dag</code>.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}

type Links = DagDependenciesQuery['dagDependencies'];

/** Links of one kind between the same two DAGs become one edge. */
function shapeOf(links: Links, labelled: boolean) {
  const names = [...new Set(links.flatMap(({ upstream, downstream }) => [upstream.name, downstream.name]))].toSorted();
  const edges = [...Map.groupBy(links, ({ upstream, downstream, kind }) => `${upstream.name} ${downstream.name} ${kind}`).values()].map(
    ([first, ...others]) => ({
      from: first!.upstream.name,
      to: first!.downstream.name,
      kind: first!.kind,
      label: labelled && first!.via ? first!.via + (others.length ? ` +${others.length}` : '') : undefined,
    }),
  );
  return { nodes: names.map((id) => ({ id, ...cardSize(id, 'Success · 00 0 * * *') })), edges };
}

function DagGraph({ links, centre, labelled }: { links: Links; centre?: string; labelled: boolean }) {
  const shape = useMemo(() => shapeOf(links, labelled), [links, labelled]);
  const [inSight, setInSight] = useState<string[]>([]);
  const dags = useLatestRuns(inSight);
  const draw = (name: string) => {
    const dag = dags?.get(name);
    const status = dag && (dag.paused ? 'Paused' : dag.state ? stateName(dag.state) : 'No runs');
    const detail = [status, dag?.schedule].filter(Boolean).join(' · ');
    return <NodeCard title={name} detail={detail} state={dag?.state} current={name === centre} href={paths.dag(name)} />;
  };
  return (
    <Flow
      label="DAG dependencies"
      shape={shape}
      draw={draw}
      focus={centre}
      onSight={setInSight}
      tooLarge="Centre on a DAG, and choose a depth."
    />
  );
}
