import { Database } from 'lucide-react';
import { ofKind } from '@/api/feed';
import { ProvenanceDocument, type ProvenanceQuery, type RunFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { Flow } from '@/flow/Flow';
import type { Shape } from '@/flow/geometry';
import { cardSize, DAG_LINKS, EdgeLegend, NodeCard } from '@/flow/NodeCard';
import { formatDagTime, formatTime } from '@/lib/time';
import { paths } from '@/lib/url';
import { plural } from '@/lib/words';
import { DepthFilter, useReach } from '@/flow/filters';
import { Empty, Loaded } from '@/ui/Loaded';
import { stateOf } from '@/ui/State';

export default function Provenance({ run }: { run: RunFragment }) {
  const { depth } = useReach();
  const query = useApi(ProvenanceDocument, { run: run.id, depth }, { refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE'), keepPrevious: true });
  const found = query.data?.provenance;
  return (
    <div className="fill">
      <div className="toolbar">
        <DepthFilter />
        <span className="grow quiet">
          {found &&
            `It consumed ${plural(found.runs.length, 'run')} and ${plural(found.updates.length, 'dataset update')}${found.truncated ? ', and more than can be shown' : ''}`}
        </span>
        <EdgeLegend kinds={{ ...DAG_LINKS, STALE: 'Redone since' }} />
      </div>
      <Loaded query={query}>
        {({ provenance }) =>
          provenance.edges.length ? (
            <Inputs run={run} {...provenance} />
          ) : (
            <Empty title="It consumed nothing">No other run's result and no dataset update went into this run.</Empty>
          )
        }
      </Loaded>
    </div>
  );
}

function Inputs({ run, runs, updates, edges }: ProvenanceQuery['provenance'] & { run: RunFragment }) {
  const shownZone = zone.useValue();
  const cards = new Map<string, Parameters<typeof NodeCard>[0]>();
  for (const { id, dag, logicalDate, ...rest } of [run, ...runs]) {
    cards.set(id, {
      title: dag.name,
      detail: formatDagTime(logicalDate, dag.timezone, shownZone),
      state: stateOf(rest),
      href: paths.run(id),
      current: id === run.id,
    });
  }
  for (const { id, at, dataset } of updates) {
    cards.set(id, {
      title: dataset.uri,
      detail: `updated ${formatTime(at, shownZone)}`,
      icon: <Database />,
      look: 'round',
      href: paths.dataset(dataset.uri),
    });
  }
  const links = new Map<string, Shape['edges'][number]>();
  const link = (from: string | null, to: string | null, kind?: string) =>
    from && to && links.get(`${from} ${to}`)?.kind !== 'STALE' && links.set(`${from} ${to}`, { from, to, kind });
  for (const { fromRunId, updateId, toRunId, kind, stale } of edges) {
    link(fromRunId, updateId);
    link(updateId ?? fromRunId, toRunId, stale ? 'STALE' : kind);
  }
  const shape = { nodes: [...cards].map(([id, { title, detail }]) => ({ id, ...cardSize(title, detail) })), edges: [...links.values()] };
  return (
    <>
      {edges.map(
        ({ fromRunId, toRunId, partialFrom }, index) =>
          partialFrom && (
            <p key={index} role="note" className="bad">
              {cards.get(toRunId)?.title} got less than its whole period: {cards.get(fromRunId ?? '')?.title ?? 'upstream'} starts at{' '}
              {formatTime(partialFrom, shownZone)}.
            </p>
          ),
      )}
      <Flow
        label="Provenance"
        shape={shape}
        focus={run.id}
        tooLarge="Choose a smaller depth."
        draw={(id) => cards.has(id) && <NodeCard {...cards.get(id)!} />}
      />
    </>
  );
}
