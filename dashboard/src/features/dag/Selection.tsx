import { setParams, useParams } from '@/lib/url';
import { onDemand } from '@/ui/onDemand';

const RunSide = onDemand(() => import('@/features/runs/RunSide'), <div className="side" />);
const TaskSide = onDemand(() => import('@/features/tasks/TaskSide'), <div className="side" />);

/** The parameters that choose a run, or a task in it, and forget what was chosen inside the last. */
export const selecting = (run: string | undefined, task?: string) => ({ run, task, index: null, try: null, page: null, state: null });

/** The details of the run or task in the address, beside a view. A view of one run gives that run, and shows details only of tasks. */
export function Selection({ runId }: { runId?: string }) {
  const { run = runId, task } = useParams();
  if (!run || (runId && !task)) return null;
  const close = () => setParams({ ...selecting(runId), tab: null });
  return task ? (
    <TaskSide key={`${run}/${task}`} runId={run} task={task} onClose={close} />
  ) : (
    <RunSide key={run} id={run} onClose={close} />
  );
}
