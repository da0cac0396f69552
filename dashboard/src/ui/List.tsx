import type { UseQueryResult } from '@tanstack/react-query';
import { nodesOf } from '@/api/client';
import { setParams, useParams } from '@/lib/url';
import { Loaded } from './Loaded';
import { Scroll } from './Page';
import { Table, type TableProps } from './Table';

/** How many rows a page of a long list has. */
export const PAGE = 100;

type Edges<Node> = { edges: ({ cursor: string; node: Node | null } | null)[] | null };

/** A page of a connection that was read with `first`, and the cursor of the next. */
export const forwards = <Node,>(page: Edges<Node>) => ({ rows: nodesOf(page), next: page.edges?.[PAGE - 1]?.cursor });

/** A page of a connection that was read with `last`, newest first. */
export const backwards = <Node,>(page: Edges<Node>) => forwards({ edges: page.edges?.toReversed() ?? null });

/** A page of a list that goes on after the key of its last row. */
export const keyset = <Row,>(rows: Row[], key: (row: Row) => string) => ({
  rows,
  next: rows.length === PAGE ? key(rows.at(-1)!) : undefined,
});

/** Moves through a long list. The parameter `page` holds where the present page starts. */
export function Pager({ next }: { next?: string }) {
  const { page } = useParams();
  if (!page && !next) return null;
  return (
    <nav className="row pad" aria-label="Pages">
      <span className="grow" />
      <button className="button" disabled={!page} onClick={() => setParams({ page: null })}>
        First page
      </button>
      <button className="button" disabled={!next} onClick={() => setParams({ page: next })}>
        Next page
      </button>
    </nav>
  );
}

export interface ListProps<Data, Row> extends Omit<TableProps<Row>, 'rows'> {
  query: UseQueryResult<Data>;
  page: (data: Data) => { rows: Row[]; next?: string };
}

/** A query's answer as a table, a page at a time. */
export function List<Data, Row>({ query, page, ...table }: ListProps<Data, Row>) {
  const { page: start } = useParams();
  const draw = ({ rows, next }: ReturnType<typeof page>) => (
    <Scroll key={start}>
      <Table rows={rows} {...table} />
      <Pager next={next} />
    </Scroll>
  );
  return <Loaded query={query}>{(data) => draw(page(data))}</Loaded>;
}
