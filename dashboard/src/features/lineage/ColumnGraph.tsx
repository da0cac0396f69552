import { Columns3 } from 'lucide-react';
import { useSearch } from 'wouter/use-browser-location';
import { ofKind } from '@/api/feed';
import { ColumnLineageDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useReach } from '@/flow/filters';
import { Flow } from '@/flow/Flow';
import { cardSize, NodeCard } from '@/flow/NodeCard';
import { withParams } from '@/lib/url';
import { Empty, Loaded } from '@/ui/Loaded';
import { splitUri } from './reach';

const idOf = (dataset: string, column: string) => JSON.stringify([dataset, column]);

export function ColumnGraph({ dataset, column }: { dataset: string; column?: string }) {
  const search = useSearch();
  const query = useApi(ColumnLineageDocument, { dataset, column, ...useReach() }, { refreshOn: ofKind('JOB_STATE'), keepPrevious: true });
  return (
    <Loaded query={query}>
      {({ columnLineage: { nodes, edges, truncated } }) => {
        if (!edges.length)
          return (
            <Empty title="No column lineage is known" icon={Columns3}>
              It comes from OpenLineage events that have the columnLineage facet, as Spark's and dbt's do.
            </Empty>
          );
        const cards = new Map(
          nodes.map((node) => [
            idOf(node.dataset, node.column),
            {
              title: node.column || 'Its rows',
              detail: splitUri(node.dataset)[0],
              current: node.depth === 0,
              href: withParams(search, { dataset: node.dataset, column: node.column }),
            },
          ]),
        );
        const shape = {
          nodes: [...cards].map(([id, { title, detail }]) => ({ id, ...cardSize(title, detail) })),
          edges: edges.map(({ fromDataset, fromColumn, toDataset, toColumn, transformations }) => ({
            from: idOf(fromDataset, fromColumn),
            to: idOf(toDataset, toColumn),
            kind: transformations.length && transformations.every(({ type }) => type === 'INDIRECT') ? 'INDIRECT' : undefined,
            label:
              [...new Set(transformations.map(({ subtype, masking }) => (masking ? 'masked' : subtype.toLowerCase())))]
                .filter((word) => word && word !== 'identity')
                .join(', ') || undefined,
          })),
        };
        return (
          <>
            {truncated && <p className="banner">The graph goes on past what can be shown.</p>}
            <Flow
              label="Column lineage"
              shape={shape}
              focus={column && idOf(dataset, column)}
              tooLarge="Choose one column, or a smaller depth."
              draw={(id) => cards.has(id) && <NodeCard {...cards.get(id)!} icon={<Columns3 />} />}
            />
          </>
        );
      }}
    </Loaded>
  );
}
