import { nodeOf, request } from '@/api/client';
import { StartedJobsDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { useTask } from '@/features/dag/useTasks';
import { sentence } from '@/lib/words';
import { JobLink } from '@/ui/links';
import { Facts, Scroll } from '@/ui/Page';
import { Mark, StateLabel } from '@/ui/State';
import { Ago, Duration, Time, Words } from '@/ui/Time';
import { Doc, Value } from '@/ui/Value';
import { type Props } from './useInstance';

export function Details({ instance }: Props) {
  const { id, state, tries, dueAt, item, error } = instance;
  const task = useTask(instance.run.version.id, instance.taskName).data;
  const jobs = useLive(
    ['started jobs', id],
    async (signal) => nodeOf((await request(StartedJobsDocument, { id }, signal)).node, 'TaskInstance').jobRuns,
    { refreshOn: ({ kind }) => kind === 'JOB_STATE' },
  ).data;
  return (
    <Scroll className="scroll stack pad">
      <Facts
        of={{
          State: <StateLabel state={state} />,
          Error: error && (
            <span className="bad">
              <Words text={error} />
            </span>
          ),
          'Next attempt': dueAt && <Ago at={dueAt} />,
          Action: task?.action,
          'Trigger rule': task && sentence(task.settings.triggerRule),
          After: task?.upstream.join(', '),
          Item: item != null && <Value of={item} />,
          Ready: instance.scheduledAt && <Time at={instance.scheduledAt} />,
          ...Object.fromEntries(
            tries.map((one) => [
              `Try ${one.number}`,
              <div key={one.number}>
                <StateLabel state={one.state} />
                {one.exitCode ? `, exit code ${one.exitCode}` : null}
                <p className="quiet">
                  <Time at={one.startedAt} /> for <Duration of={one} />
                  {one.runner && ` on ${one.runner}`}
                </p>
              </div>,
            ]),
          ),
          'Outside jobs': !!jobs?.length && (
            <ul>
              {jobs.map((job) => (
                <li key={job.runId}>
                  <span className="line">
                    <Mark state={job.state} />
                    <JobLink name={job.jobName} run={job.runId} />
                  </span>
                </li>
              ))}
            </ul>
          ),
        }}
      />
      {task?.settings.docMd && <Doc text={task.settings.docMd} />}
    </Scroll>
  );
}
