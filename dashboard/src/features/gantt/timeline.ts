import type { TaskState } from '@/api/generated';

interface Instance {
  state: TaskState;
  scheduledAt: string | null;
  tries: { number: number; state: TaskState; scheduledAt: string | null; startedAt: string | null; endedAt: string | null }[];
}

export interface Bar {
  /** QUEUED for the wait for a runner; otherwise the try's state. */
  state: TaskState;
  try?: number;
  start: number;
  end: number;
}

const queues = ({ state }: Instance) => state === 'SCHEDULED' || state === 'QUEUED';

/** Whether it has a bar that grows with the clock. */
export const underWay = (instance: Instance) => queues(instance) || instance.tries.some((one) => one.startedAt && !one.endedAt);

/** Which tries to show: those with a number, each task's latest, or by default all. */
export type Tries = number | 'latest' | undefined;

function barsOf(instance: Instance, now: number, which: Tries): Bar[] {
  const { scheduledAt } = instance;
  const tries = which === 'latest' ? instance.tries.slice(-1) : instance.tries.filter(({ number }) => number === (which ?? number));
  const bars = tries.flatMap((one): Bar[] => {
    if (!one.startedAt) return [];
    const start = Date.parse(one.startedAt);
    const ran = { state: one.state, try: one.number, start, end: Math.max(one.endedAt ? Date.parse(one.endedAt) : now, start) };
    const ready = one.scheduledAt ? Date.parse(one.scheduledAt) : start;
    return ready < start ? [{ state: 'QUEUED', try: one.number, start: ready, end: start }, ran] : [ran];
  });
  if (scheduledAt && queues(instance) && typeof which !== 'number') {
    bars.push({ state: 'QUEUED', start: Date.parse(scheduledAt), end: Math.max(now, Date.parse(scheduledAt)) });
  }
  return bars;
}

/** The instances that have queued or run, in the order in which they began, and the time that they span. */
export function timeline<T extends Instance>(instances: T[], now: number, which?: Tries) {
  const lanes = instances
    .map((instance) => ({ instance, bars: barsOf(instance, now, which) }))
    .filter(({ bars }) => bars.length > 0)
    .toSorted((a, b) => a.bars[0]!.start - b.bars[0]!.start);
  const bars = lanes.flatMap((lane) => lane.bars);
  const start = bars.reduce((least, bar) => Math.min(least, bar.start), Infinity);
  return { lanes, start, span: bars.reduce((most, bar) => Math.max(most, bar.end - start), 0) };
}
