import { QueryClient, type Query } from '@tanstack/react-query';
import { isUnanswered } from './client';
import { listen, type Change } from './feed';
import { paced } from './pace';
import { connection } from './socket';

/** How a query follows the event feed. */
export interface Liveness<Data> {
  /** Whether an event calls for reading again. There is no data during the first read. */
  refreshOn?: (event: Change, data: Data | undefined) => boolean;
  /** Applies events without a read. It may be given some that the data already reflects, always followed by all later ones. */
  patch?: (data: Data, events: Change[]) => Data;
}

export const cache = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: 'always',
      refetchOnWindowFocus: false,
      gcTime: 60_000,
      retry: (failures, error) => failures < 1 && isUnanswered(error),
    },
    mutations: { networkMode: 'always' },
  },
});

/** The first part of the key of every query that reads the API. */
export const LIVE = 'live';

export const refreshAll = () => cache.invalidateQueries({ queryKey: [LIVE] });

const refreshers = new WeakMap<Query, () => void>();

function refresh(query: Query) {
  const read = () => cache.refetchQueries({ predicate: (one) => one === query, type: 'active' }, { cancelRefetch: false });
  const readAfresh = async () => {
    // A read that is under way may have begun before the event.
    if (query.state.fetchStatus === 'fetching') await read();
    await read();
  };
  if (!refreshers.has(query)) refreshers.set(query, paced(readAfresh));
  refreshers.get(query)?.();
}

listen((events) => {
  for (const query of cache.getQueryCache().findAll({ queryKey: [LIVE], type: 'active' })) {
    const { refreshOn, patch }: Liveness<unknown> = query.meta ?? {};
    const { data } = query.state;
    const patched = patch && data !== undefined ? patch(data, events) : data;
    if (patched !== data) cache.setQueryData(query.queryKey, patched);
    if (refreshOn && events.some((event) => refreshOn(event, data))) refresh(query);
  }
});

connection.subscribe(() => {
  if (connection.get() === 'live') void cache.refetchQueries({ type: 'active', predicate: (query) => query.state.status === 'error' });
});
