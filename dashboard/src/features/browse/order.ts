import type { RunSort } from '@/api/generated';
import { oneOf, useParams } from '@/lib/url';
import { backwards, forwards, PAGE } from '@/ui/List';

const SORTS: RunSort[] = ['DAG', 'LOGICAL_DATE', 'NAME', 'STATE', 'STARTED', 'DURATION'];

/** The order of runs or task instances that the address asks for, if any. The parameter `page` then holds an offset. */
export function useSorting() {
  const { sort = '', page } = useParams();
  const by = oneOf(sort.replace(/^-/, ''), SORTS);
  const offset = Math.max(Math.trunc(Number(page)) || 0, 0);
  return (
    by && {
      variables: { by, page: { descending: sort.startsWith('-'), offset } },
      pageOf: <Row>(rows: Row[]) => ({ rows, next: rows.length === PAGE ? String(offset + PAGE) : undefined }),
    }
  );
}

/** For a list that is kept in the order of time: newest first, unless it is sorted by TIME. */
export function useTimeOrder() {
  const { sort, page } = useParams();
  return sort === 'TIME'
    ? { variables: { first: PAGE, after: page }, pageOf: forwards }
    : { variables: { last: PAGE, before: page }, pageOf: backwards };
}
