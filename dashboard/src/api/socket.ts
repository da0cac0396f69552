import { createClient, type FormattedExecutionResult, type Sink as ResultSink, type SubscribePayload } from 'graphql-ws';
import { rooted } from '@/lib/root';
import { createStore } from '@/lib/store';
import { ApiError, toApiError, type Operation } from './client';
import { stream } from './stream';

export const connection = createStore<'connecting' | 'live' | 'lost'>('connecting');

const KEEP_ALIVE_MS = 10_000;
let silence: ReturnType<typeof setTimeout> | undefined;

const pause = (failures: number) => Math.min(250 * 2 ** failures, 4000) * (1 + Math.random() / 4);

/** Whether WebSockets get through, which the first one decides. A proxy passes none unless it has been set up to. */
let socketsPass: boolean | undefined;

const socket = createClient({
  url: `${location.origin.replace(/^http/, 'ws')}${rooted('/graphql')}`,
  keepAlive: KEEP_ALIVE_MS,
  retryAttempts: Infinity,
  shouldRetry: () => socketsPass === true,
  retryWait: (tries) => new Promise((resolve) => setTimeout(resolve, pause(tries))),
  on: {
    opened: () => (socketsPass = true),
    connected: () => connection.set('live'),
    closed: () => {
      clearTimeout(silence);
      if (socketsPass) connection.set('lost');
    },
    ping: (received) => {
      if (!received) silence = setTimeout(() => socket.terminate(), KEEP_ALIVE_MS);
    },
    pong: (received) => {
      if (received) clearTimeout(silence);
    },
  },
});

const link = { pause, onOpen: () => connection.set('live'), onBreak: () => connection.set('lost') };

/** Runs a subscription on the one WebSocket, or else as a stream of its own. It returns the function that stops it. */
export function subscribe<Data>(payload: SubscribePayload, sink: ResultSink<FormattedExecutionResult<Data, unknown>>): () => void {
  if (socketsPass === false) return stream(payload, sink, link);
  let stopped = false;
  let stop = socket.subscribe<Data>(payload, {
    next: (result) => sink.next(result),
    error: (cause) => {
      socketsPass ??= false;
      if (socketsPass) sink.error(cause);
      else if (!stopped) stop = stream(payload, sink, link);
    },
    complete: () => sink.complete(),
  });
  return () => {
    stopped = true;
    stop();
  };
}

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
  const stop = subscribe<Data>(payload, {
    next: ({ data, errors }) => (errors?.[0] ? end(toApiError(errors[0])) : open && data && sink.next(data)),
    error: (cause) => end(Array.isArray(cause) ? toApiError(cause[0]) : new ApiError('The connection was closed.', 'UNREACHABLE')),
    complete: end,
  });
  return () => {
    open = false;
    stop();
  };
}
