import { Columns3 } from 'lucide-react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { ofKind } from '@/api/feed';
import { ColumnLineageDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useReach } from '@/flow/filters';
import { Flow } from '@/flow/Flow';
import { cardSize, NodeCard } from '@/flow/NodeCard';
import { paths, withParams } from '@/lib/url';
import { JobLink } from '@/ui/links';
import { Empty, Loaded } from '@/ui/Loaded';
import { splitUri } from './reach';

const idOf = (dataset: string, column: string) => JSON.stringify([dataset, column]);

const tableId = (dataset: string) => JSON.stringify([dataset]);

/** The frame round a table's columns, with the jobs that make them. */
function TableFrame({ uri, jobs }: { uri: string; jobs: string[] }) {
  return (
    <div className="group-frame" role="group" aria-label={uri}>
      <Link className="clip" href={paths.dataset(uri)} title={uri}>
        {splitUri(uri)[0]}
      </Link>
      {jobs.length > 0 && (
        <small className="clip" title={jobs.join('\n')}>
          by <JobLink name={jobs[0]!} />
          {jobs.length > 1 && ` +${jobs.length - 1}`}
        </small>
      )}
    </div>
  );
}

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
              dataset: node.dataset,
              title: node.column || 'Its rows',
              detail: '',
              current: node.depth === 0,
              href: withParams(search, { dataset: node.dataset, column: node.column }),
            },
          ]),
        );
        const into = Map.groupBy(edges, ({ toDataset }) => toDataset);
        const tables = new Map(
          [...Map.groupBy(cards.values(), (card) => card.dataset)].map(([uri, own]) => {
            const jobs = [...new Set(into.get(uri)?.map(({ job }) => job))].filter(Boolean);
            // A table's frame is only as wide as its columns, and must hold its name and its jobs too.
            const texts = [splitUri(uri)[0], ...jobs.map((job) => `by ${job}`), ...own.map(({ title }) => title)];
            return [tableId(uri), { uri, jobs, width: texts.reduce((most, text) => Math.max(most, cardSize(text).width), 0) }];
          }),
        );
        const draw = (id: string) => {
          const [table, card] = [tables.get(id), cards.get(id)];
          return table ? <TableFrame {...table} /> : card && <NodeCard {...card} icon={<Columns3 />} />;
        };
        const shape = {
          nodes: [
            ...[...tables.keys()].map((id) => ({ id })),
            ...[...cards].map(([id, card]) => ({
              id,
              parent: tableId(card.dataset),
              width: tables.get(tableId(card.dataset))!.width,
              height: 30,
            })),
          ],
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
              draw={draw}
              mapped
            />
          </>
        );
      }}
    </Loaded>
  );
}
