import { createClient } from 'graphql-ws';
import { createStore } from '@/lib/store';
import { ApiError, toApiError, type Operation } from './client';

export const connection = createStore<'connecting' | 'live' | 'lost'>('connecting');

const KEEP_ALIVE_MS = 10_000;
let silence: ReturnType<typeof setTimeout> | undefined;

export const socket = createClient({
  url: `${location.origin.replace(/^http/, 'ws')}/graphql`,
  keepAlive: KEEP_ALIVE_MS,
  retryAttempts: Infinity,
  shouldRetry: () => true,
  retryWait: (tries) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 4000) * (1 + Math.random() / 4))),
  on: {
    connected: () => connection.set('live'),
    closed: () => {
      clearTimeout(silence);
      connection.set('lost');
    },
    ping: (received) => {
      if (!received) silence = setTimeout(() => socket.terminate(), KEEP_ALIVE_MS);
    },
    pong: (received) => {
      if (received) clearTimeout(silence);
    },
  },
});

interface Sink<Data> {
  next: (data: Data) => void;
  end: (error?: ApiError) => void;
}

/** Follows a subscription across reconnections. Its variables are read anew each time, so that it resumes where it was. */
export function follow<Data, Variables>(operation: Operation<Data, Variables>, variables: () => Variables, sink: Sink<Data>) {
  let open = true;
  const end = (error?: ApiError) => {
    if (open) sink.end(error);
    open = false;
  };
  const payload = {
    query: operation.toString(),
    get variables() {
      return variables() as Record<string, unknown>;
    },
  };
  const stop = socket.subscribe<Data>(payload, {
    next: ({ data, errors }) => (errors?.[0] ? end(toApiError(errors[0])) : open && data && sink.next(data)),
    error: (cause) => end(Array.isArray(cause) ? toApiError(cause[0]) : new ApiError('The connection was closed.', 'UNREACHABLE')),
    complete: end,
  });
  return () => {
    open = false;
    stop();
  };
}
