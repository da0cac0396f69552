import { Ban, CheckCheck, RotateCcw, type LucideIcon } from 'lucide-react';
import { request } from '@/api/client';
import { CancelRunDocument, ClearDocument, MarkRunDocument, MarkTasksDocument } from '@/api/generated';
import { Opener } from '@/ui/Dialog';
import { ChangeDialog, type ChangeProps, type Options } from './ChangeDialog';
import type { Target } from './targets';

interface Props {
  /** What they are called, for titles. */
  what: string;
  targets: Target[];
  onDone?: (target: Target) => void;
}

interface ButtonProps<State> extends Props, Omit<ChangeProps<State>, 'verb'> {
  label: string;
  icon: LucideIcon;
  verb?: string;
}

function ChangeButton<State extends string>({ label, icon, what, verb = label, ...change }: ButtonProps<State>) {
  return (
    <Opener label={label} icon={icon} detached>
      {(close) => <ChangeDialog title={`${label} ${what}`} verb={verb} onClose={close} {...change} />}
    </Opener>
  );
}

export function ClearButton({ options, ...aim }: Props & { options?: Options }) {
  const ofTasks = aim.targets.some((target) => target.tasks) ? { upstream: false, downstream: true } : {};
  return (
    <ChangeButton
      {...aim}
      label="Clear"
      icon={RotateCcw}
      explanation="Cleared tasks run again, and any that are running are stopped first. Earlier tries and their logs stay."
      options={{ ...ofTasks, past: false, future: false, failedOnly: false, acrossDags: false, latestVersion: false, ...options }}
      send={(variables) => request(ClearDocument, variables)}
    />
  );
}

export function TaskActions(aim: Props) {
  return (
    <>
      <ClearButton {...aim} />
      <ChangeButton
        {...aim}
        label="Mark"
        icon={CheckCheck}
        states={['SUCCESS', 'FAILED', 'SKIPPED']}
        explanation="Marked tasks end without running. A success also updates the task's datasets."
        options={{ upstream: false, downstream: false, past: false, future: false }}
        send={(variables, state) => request(MarkTasksDocument, { ...variables, tasks: variables.tasks ?? [], state })}
      />
    </>
  );
}

/** `unfinished` are those of the runs that can be canceled. */
export function RunActions({ unfinished, ...aim }: Props & { unfinished: Target[] }) {
  return (
    <>
      <ClearButton {...aim} />
      <ChangeButton
        {...aim}
        label="Mark"
        icon={CheckCheck}
        states={['SUCCESS', 'FAILED']}
        changesRun
        explanation="A marked run ends, and its tasks with it."
        send={(variables, state) => request(MarkRunDocument, { ...variables, state })}
      />
      {unfinished.length > 0 && (
        <ChangeButton
          {...aim}
          targets={unfinished}
          label="Cancel"
          icon={Ban}
          verb="Stop"
          danger
          changesRun
          explanation="A canceled run's processes are stopped. To what waits for it, it has failed. Teardowns still run, unless it is canceled again."
          send={(variables) => request(CancelRunDocument, variables)}
        />
      )}
    </>
  );
}
