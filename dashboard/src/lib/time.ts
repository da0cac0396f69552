const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export type Instant = string | number;

const clocks = new Map<string, Intl.DateTimeFormat>();
const namers = new Map<string, Intl.DateTimeFormat>();

/** An instant as a zone's clocks show it: 2026-03-29 14:05:09. */
export function wallClock(instant: Instant, timeZone: string): string {
  let clock = clocks.get(timeZone);
  // Swedish dates are ISO 8601.
  if (!clock) clocks.set(timeZone, (clock = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' })));
  return clock.format(new Date(instant));
}

/** As wallClock, without seconds that are zero. */
export const formatTime = (instant: Instant, zone: string) => wallClock(instant, zone).replace(/:00$/, '');

/** As formatTime, in a DAG's zone. The zone is named where its clocks differ from those of the zone that the page is in. */
export function formatDagTime(instant: Instant, dagZone: string, shownZone: string) {
  const text = formatTime(instant, dagZone);
  if (dagZone === shownZone || text === formatTime(instant, shownZone)) return text;
  let namer = namers.get(dagZone);
  if (!namer) namers.set(dagZone, (namer = new Intl.DateTimeFormat('en-GB', { timeZone: dagZone, timeZoneName: 'short' })));
  return `${text} ${namer.formatToParts(new Date(instant)).at(-1)?.value}`;
}

/** An instant in RFC 3339, with a zone's offset. */
export function withOffset(instant: Instant, zone: string) {
  const wall = wallClock(instant, zone).replace(' ', 'T');
  const minutes = Math.round((Date.parse(`${wall}Z`) - new Date(instant).getTime()) / 60_000);
  return `${wall}${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`;
}

export const dayOf = (instant: Instant, zone: string) => wallClock(instant, zone).slice(0, 10);

/** The instant at which a zone's clocks show a date or a time. One that repeats is its first; one that is skipped moves forward. */
export function fromWallClock(text: string, zone: string): string {
  const asUtc = (wall: string) => Date.parse(wall.length > 10 ? `${wall.replace(' ', 'T')}Z` : wall);
  const wall = asUtc(text);
  const offsetAt = (instant: number) => asUtc(wallClock(instant, zone)) - instant;
  const [before, after] = [wall - offsetAt(wall - DAY), wall - offsetAt(wall + DAY)];
  const fits = (instant: number) => instant + offsetAt(instant) === wall;
  return new Date(fits(before) || !fits(after) ? before : after).toISOString();
}

/** A length of time, in its two largest units. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const pair = (size: number, unit: string, smallSize: number, smallUnit: string) => {
    const rest = Math.floor((seconds % size) / smallSize);
    return `${Math.floor(seconds / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ''}`;
  };
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return pair(60, 'min', 1, 's');
  return seconds < 86400 ? pair(3600, 'h', 60, 'min') : pair(86400, 'd', 3600, 'h');
}

export function formatAgo(instant: Instant, now: number): string {
  const ahead = new Date(instant).getTime() - now;
  const size = Math.abs(ahead);
  if (size < 5000) return 'just now';
  const [unit, name] = size < 60_000 ? [1000, 's'] : size < HOUR ? [60_000, 'min'] : size < 2 * DAY ? [HOUR, 'h'] : [DAY, 'd'];
  const text = `${Math.floor(size / unit)} ${name}`;
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

export interface Span {
  startedAt: string | null;
  endedAt: string | null;
}

/** How long something took, or has taken so far; null if it has not begun. */
export function elapsed({ startedAt, endedAt }: Span, now: number): number | null {
  return startedAt ? Math.max((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt), 0) : null;
}

const STEPS = [
  ...[1, 10, 100].flatMap((ms) => [ms, 2 * ms, 5 * ms]),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1000),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
];

/** Round durations from zero up to one that covers a span, in at most `most` steps. */
export function ticks(span: number, most: number): number[] {
  const step = STEPS.find((one) => one * most >= span) ?? Math.ceil(span / most / DAY) * DAY;
  return Array.from({ length: Math.max(Math.ceil(span / step), 1) + 1 }, (_, i) => i * step);
}
