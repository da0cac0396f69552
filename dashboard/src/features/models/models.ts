import type { ModelState, TaskState } from '@/api/generated';

/** The mark of each state, with the state that most needs attention first. */
export const MARKS = {
  FAILED: 'FAILED',
  RUNNING: 'RUNNING',
  TESTING: 'RUNNING',
  UNTESTED: 'UPSTREAM_FAILED',
  SKIPPED: 'SKIPPED',
  PENDING: 'NONE',
  SUCCESS: 'SUCCESS',
  KEPT: 'SUCCESS',
} as const satisfies Record<ModelState, TaskState>;

const STATES = Object.keys(MARKS) as ModelState[];

export const urgency = (state: ModelState) => STATES.indexOf(state);

/** How many models are in each state that any is in. */
export function tally(models: readonly { state: ModelState }[]): [ModelState, number][] {
  return STATES.map((state): [ModelState, number] => [state, models.filter((model) => model.state === state).length]).filter(
    ([, count]) => count > 0,
  );
}

/** The models whose names hold some text, with those that need attention first. */
export function matching<Model extends { name: string; state: ModelState }>(models: readonly Model[], text: string): Model[] {
  const wanted = text.trim().toLowerCase();
  return models.filter(({ name }) => name.toLowerCase().includes(wanted)).toSorted((a, b) => urgency(a.state) - urgency(b.state));
}
