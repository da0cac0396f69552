import type { TouchedFragment } from '@/api/generated';

/** What an action is aimed at: a run, or some tasks or groups in it. */
export interface Target {
  run: string;
  tasks?: string[];
  mapIndexes?: number[];
}

/** Aims at exactly these instances, with as few targets as the API allows: map indexes hold for all the tasks of a target. */
export function targetsOf(instances: { runId: string; taskName: string; mapIndex: number }[]): Target[] {
  const groups = Map.groupBy(instances, ({ runId, taskName, mapIndex }) => (mapIndex < 0 ? runId : `${runId}/${taskName}`));
  return [...groups.values()].map((group) => ({
    run: group[0]!.runId,
    tasks: [...new Set(group.map(({ taskName }) => taskName))],
    mapIndexes: group[0]!.mapIndex < 0 ? undefined : group.map(({ mapIndex }) => mapIndex),
  }));
}

/** Joins the answers for several targets, which may overlap. `unlisted` is how many the server counted but did not list. */
export function joinTouched(answers: TouchedFragment[]) {
  const listed = answers.flatMap((answer) => answer.taskInstances);
  const instances = [...new Map(listed.map((instance) => [instance.id, instance])).values()];
  const unlisted = answers.reduce((sum, answer) => sum + answer.count, 0) - listed.length;
  return { count: instances.length + unlisted, unlisted, runs: [...Map.groupBy(instances, ({ run }) => run.id).values()] };
}

/** What a dry run has found out about one target. */
export interface Step {
  target: Target;
  touched: TouchedFragment;
}

/** It differs between two dry runs if anything that they touch has been cleared, marked or run in between. */
export const fingerprint = ({ count, taskInstances }: TouchedFragment) =>
  JSON.stringify([count, taskInstances.map(({ id, state, tryNumber, endedAt }) => [id, state, tryNumber, endedAt])]);

/** The steps that touch only what earlier ones do, as with "Later runs". To send a clear again would stop the tasks that it has just started. */
export function covered(steps: Step[]): Set<Step> {
  const seen = new Set<string>();
  return new Set(
    steps.filter(({ touched: { count, taskInstances } }) => {
      const before = seen.size;
      for (const { id } of taskInstances) seen.add(id);
      return count > 0 && count === taskInstances.length && seen.size === before;
    }),
  );
}
