import type { FormattedExecutionResult, Sink, SubscribePayload } from 'graphql-ws';
import { rooted } from '@/lib/root';

interface Link {
  onOpen: () => void;
  onBreak: () => void;
  /** How many milliseconds to wait, after a number of failures in a row. */
  pause: (failures: number) => number;
}

/**
 * Follows a subscription by server-sent events, and reads its variables anew at each reconnection.
 * Over HTTP/1 a browser has six connections to a host for all its tabs, so a hidden tab gives up its own until it is seen again.
 */
export function stream<Data>(payload: SubscribePayload, sink: Sink<FormattedExecutionResult<Data, unknown>>, link: Link) {
  let source: EventSource | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;
  let failures = 0;
  const close = () => {
    clearTimeout(retry);
    source?.close();
  };
  const stop = () => {
    close();
    document.removeEventListener('visibilitychange', open);
  };
  function open() {
    close();
    if (document.hidden) return;
    const { query, operationName, variables } = payload;
    const search = new URLSearchParams({ query, operationName: operationName ?? '', variables: JSON.stringify(variables ?? {}) });
    source = new EventSource(rooted(`/graphql?${search}`));
    source.addEventListener('open', () => {
      failures = 0;
      link.onOpen();
    });
    source.addEventListener('next', ({ data }) => sink.next(JSON.parse(data)));
    source.addEventListener('complete', () => {
      stop();
      sink.complete();
    });
    source.addEventListener('error', () => {
      close(); // by itself it would reconnect with the old variables
      retry = setTimeout(open, link.pause(failures++));
      link.onBreak();
    });
  }
  document.addEventListener('visibilitychange', open);
  open();
  return stop;
}
