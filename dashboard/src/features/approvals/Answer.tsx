import { Check, X } from 'lucide-react';
import { useState } from 'react';
import { request } from '@/api/client';
import { AnswerApprovalDocument, type AskingFragment } from '@/api/generated';
import { confOf, ParamFields } from '@/features/actions/ParamFields';
import { instanceName } from '@/lib/words';
import { FormDialog, Opener, type Closable } from '@/ui/Dialog';
import { Field, type Form } from '@/ui/Form';
import { Time } from '@/ui/Time';
import './approvals.css';

export const Question = ({ task }: { task: AskingFragment }) => <p className="question">{task.approval?.message}</p>;

export function AnswerButtons({ task }: { task: AskingFragment }) {
  return (
    <span className="line">
      <Opener label="Approve" icon={Check} look="primary">
        {(close) => <AnswerDialog task={task} approve onClose={close} />}
      </Opener>
      <Opener label="Reject" icon={X}>
        {(close) => <AnswerDialog task={task} approve={false} onClose={close} />}
      </Opener>
    </span>
  );
}

function AnswerDialog({ task: latest, approve, onClose }: Closable & { task: AskingFragment; approve: boolean }) {
  // The answer is to the question that was there when the dialog opened. The server refuses it if the task has asked again.
  const [task] = useState(latest);
  const params = approve ? (task.approval?.params ?? []) : [];
  const verb = approve ? 'Approve' : 'Reject';
  const submit = async (form: Form) => {
    const answer = { approve, values: confOf(form, params, task.run.dag.timezone), reason: form.text('reason') };
    await request(AnswerApprovalDocument, { task: task.id, try: task.tryNumber, ...answer });
  };
  return (
    <FormDialog
      title={`${verb} ${task.run.dag.name}/${instanceName(task)}`}
      confirm={verb}
      danger={!approve}
      submit={submit}
      onClose={onClose}
    >
      <p className="quiet">
        In the run of <Time at={task.run.logicalDate} zone={task.run.dag.timezone} />
      </p>
      <Question task={task} />
      <ParamFields params={params} zone={task.run.dag.timezone} further={false} />
      <Field label="Reason" hint="Optional. It is kept in the audit log, with your name.">
        <input name="reason" maxLength={500} />
      </Field>
    </FormDialog>
  );
}
