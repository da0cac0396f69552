import { nodeOf, request } from '@/api/client';
import { InstanceApprovalDocument, type AskingFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { about } from '@/features/tasks/useInstance';
import { Ago } from '@/ui/Time';
import { AnswerButtons, Question } from './Answer';

/** What a task instance has asked a person, with the answer or the way to give one. Nothing if it has not asked. */
export function InstanceApproval({ id }: { id: string }) {
  const { data: task } = useLive(
    ['approval', id],
    async (signal): Promise<AskingFragment> => nodeOf((await request(InstanceApprovalDocument, { id }, signal)).node, 'TaskInstance'),
    about(id),
  );
  if (!task?.approval) return null;
  const { open, answer, askedAt, until, assignees } = task.approval;
  return (
    <section className="well stack tight" aria-label="Approval">
      <Question task={task} />
      <p className="small quiet">
        Asked <Ago at={askedAt} />.{' '}
        {open && until && (
          <>
            It times out <Ago at={until} />.{' '}
          </>
        )}
        {open && assignees.length > 0 && `Only ${assignees.join(' or ')} may answer.`}
        {!open && !answer && 'No one answered.'}
        {answer && (
          <>
            {answer.approved ? 'Approved' : 'Rejected'} by {answer.by} <Ago at={answer.at} />
            {answer.reason ? `: ${answer.reason}` : '.'}
          </>
        )}
      </p>
      {open && task.run.dag.canOperate && <AnswerButtons task={task} />}
    </section>
  );
}
