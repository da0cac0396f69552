import type { SentencePartFragment } from '@/api/generated';
import { zone } from '@/app/preferences';
import { formatSentence, inWords } from '@/lib/messages';
import { createStore } from '@/lib/store';
import { elapsed, formatAgo, formatDagTime, formatDuration, formatTime, type Span } from '@/lib/time';

/** The present, to the second. */
export const clock = createStore(Date.now());
setInterval(() => document.hidden || clock.set(Date.now()), 1000);

/** A DAG's own dates, such as logical dates and intervals, are given its zone. Other times are in the zone that the reader has chosen. */
interface InZone {
  zone?: string | null;
}

/** Returns the function that writes a DAG's dates. */
export function useDagTime(dagZone?: string | null) {
  const shown = zone.useValue();
  return (at: string) => formatDagTime(at, dagZone || shown, shown);
}

export function Time({ at, zone: dagZone }: InZone & { at: string | null | undefined }) {
  const format = useDagTime(dagZone);
  return at ? <time dateTime={at}>{format(at)}</time> : null;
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

export function Interval({ start, end, zone: dagZone }: InZone & { start: string; end: string }) {
  return start === end ? (
    <Time at={start} zone={dagZone} />
  ) : (
    <span>
      <Time at={start} zone={dagZone} /> – <Time at={end} zone={dagZone} />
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

/** One of the server's explanations. */
export function Sentence({ parts, zone: dagZone }: InZone & { parts: readonly SentencePartFragment[] }) {
  return formatSentence(parts, zone.useValue(), dagZone || undefined);
}

/** Stored text that may hold times and the names of runs. */
export function Words({ text, zone: dagZone }: InZone & { text: string }) {
  return inWords(text, zone.useValue(), dagZone || undefined);
}
