import { allPages, nodeOf, request } from '@/api/client';
import { RunStatesDocument, type TaskState } from '@/api/generated';
import { useLive } from '@/api/hooks';

/** The state of every task instance of a run, changed in place as events come. */
export function useRunStates(id = '') {
  const read = async (signal: AbortSignal) => {
    let version = { id: '', version: 0 };
    const instances = await allPages(async (after) => {
      const run = nodeOf((await request(RunStatesDocument, { id, after }, signal)).node, 'DagRun');
      version = run.version;
      return run.taskInstances;
    });
    return { instances, ids: new Set(instances.map((one) => one.id)), versionId: version.id, version: version.version };
  };
  return useLive(['run states', id], read, {
    enabled: !!id,
    keepPrevious: true,
    refreshOn: ({ kind, runId, taskInstanceId, mapIndex }, run) =>
      runId === id && (kind === 'RUN_CHANGE' || (kind === 'TASK_STATE' && (mapIndex ?? -1) >= 0 && !run?.ids.has(taskInstanceId ?? ''))),
    patch: (run, events) => {
      const states = new Map(
        events
          .filter(({ kind, runId }) => kind === 'TASK_STATE' && runId === id)
          .map((event) => [event.taskInstanceId, event.state as TaskState]),
      );
      return states.size
        ? { ...run, instances: run.instances.map((one) => (states.has(one.id) ? { ...one, state: states.get(one.id)! } : one)) }
        : run;
    },
  });
}
