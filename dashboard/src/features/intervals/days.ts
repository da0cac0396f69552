import type { IntervalState } from '@/api/generated';
import { dayOf } from '@/lib/time';

/** The states of an interval, with the one that most needs attention first. */
export const INTERVAL_STATES: IntervalState[] = ['FAILED', 'STALE', 'MISSING', 'RUNNING', 'PRESENT'];

export const worstOf = (pieces: readonly { state: IntervalState }[]) =>
  INTERVAL_STATES.find((state) => pieces.some((piece) => piece.state === state));

/** Files each interval under those of some days that it has time in. An instant belongs to its own day. */
export function byDay<Piece extends { start: string; end: string }>(pieces: readonly Piece[], days: readonly string[], zone: string) {
  const found = new Map(days.map((day): [string, Piece[]] => [day, []]));
  for (const piece of pieces) {
    const first = dayOf(piece.start, zone);
    const last = dayOf(Math.max(Date.parse(piece.end) - 1, Date.parse(piece.start)), zone);
    for (const day of first === last ? [first] : days.filter((one) => one >= first && one <= last)) found.get(day)?.push(piece);
  }
  return found;
}

/** Leaves out the intervals that are missing only because they have not ended. */
export const dueBy = <Piece extends { end: string; state: IntervalState }>(pieces: readonly Piece[], now: number) =>
  pieces.filter(({ state, end }) => state !== 'MISSING' || Date.parse(end) <= now);
