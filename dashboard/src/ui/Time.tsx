import type { SentencePartFragment } from '@/api/generated';
import { zone } from '@/app/preferences';
import { formatSentence } from '@/lib/messages';
import { createStore } from '@/lib/store';
import { elapsed, formatAgo, formatDuration, formatTime, type Span } from '@/lib/time';

/** The present, to the second. */
export const clock = createStore(Date.now());
setInterval(() => document.hidden || clock.set(Date.now()), 1000);

export function Time({ at }: { at: string | null | undefined }) {
  const shown = zone.useValue();
  return at ? <time dateTime={at}>{formatTime(at, shown)}</time> : null;
}

export function Ago({ at }: { at: string | null | undefined }) {
  const shown = zone.useValue();
  const now = clock.useValue();
  return at ? (
    <time dateTime={at} title={`${formatTime(at, shown)} ${shown}`}>
      {formatAgo(at, now)}
    </time>
  ) : null;
}

export function Interval({ start, end }: { start: string; end: string }) {
  return start === end ? (
    <Time at={start} />
  ) : (
    <span>
      <Time at={start} /> – <Time at={end} />
    </span>
  );
}

function Ticking({ of }: { of: Span }) {
  return formatDuration(elapsed(of, clock.useValue()) ?? 0);
}

export function Duration({ of }: { of: Span }) {
  if (!of.startedAt) return null;
  return of.endedAt ? formatDuration(elapsed(of, 0) ?? 0) : <Ticking of={of} />;
}

/** One of the server's explanations, with its times in the chosen zone. */
export function Sentence({ parts }: { parts: readonly SentencePartFragment[] }) {
  return formatSentence(parts, zone.useValue());
}
