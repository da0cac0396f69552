import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { ApiError, isUnanswered } from '@/api/client';
import type { TouchedFragment } from '@/api/generated';
import { messageOf, number, plural, sentence } from '@/lib/words';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Check, Segments } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Words } from '@/ui/Time';
import { notify } from '@/ui/Toast';
import { covered, fingerprint, joinTouched, type Step, type Target } from './targets';
import { Touched } from './Touched';
import './actions.css';

const OPTIONS = {
  upstream: 'Upstream tasks',
  downstream: 'Downstream tasks',
  past: 'Earlier runs',
  future: 'Later runs',
  failedOnly: 'Only what failed',
  acrossDags: 'Runs of other DAGs that used it',
  latestVersion: "On the DAG's latest version",
};

export type Options = Partial<Record<keyof typeof OPTIONS, boolean>>;

export interface ChangeProps<State> {
  /** The name of the button that confirms it. */
  verb: string;
  explanation: string;
  danger?: boolean;
  targets: Target[];
  /** The options on offer, and how each starts. */
  options?: Options;
  states?: readonly [State, ...State[]];
  /** Whether it changes the run even if it touches no task instance. */
  changesRun?: boolean;
  /** Is told of each target that has been dealt with. */
  onDone?: (target: Target) => void;
  send: (variables: Target & Options & { dryRun: boolean }, state: State) => Promise<{ touched: TouchedFragment }>;
}

/** Shows what a change would touch, from a dry run of the very same call, and then makes it: one call for each target, once. */
export function ChangeDialog<State extends string>({
  title,
  verb,
  explanation,
  danger,
  targets,
  states,
  changesRun,
  send,
  onDone,
  onClose,
  ...rest
}: ChangeProps<State> & Closable & { title: string }) {
  const [options, setOptions] = useState(rest.options ?? {});
  const [state, setState] = useState(states?.[0] as State);
  // After an interruption: the targets that are left, and the first of them if its call got no answer.
  const [{ left, unanswered }, setProgress] = useState<{ left: Target[]; unanswered?: Step }>({ left: targets });
  const call = async (target: Target, dryRun: boolean) => (await send({ ...target, ...options, dryRun }, state)).touched;

  const plan = async () => {
    const steps: Step[] = [];
    const refusals: string[] = [];
    let arrived = 0;
    for (const target of left) {
      try {
        const touched = await call(target, true);
        if (target !== unanswered?.target || fingerprint(touched) === fingerprint(unanswered.touched)) steps.push({ target, touched });
        else {
          arrived++;
          onDone?.(target);
        }
      } catch (error) {
        if (isUnanswered(error) || !(error instanceof ApiError)) throw error;
        refusals.push(error.message);
      }
    }
    return { steps, refusals, arrived, touched: joinTouched(steps.map((step) => step.touched)) };
  };
  const preview = useQuery({
    queryKey: ['preview', verb, left, !!unanswered, options, state],
    queryFn: plan,
    gcTime: 0,
    structuralSharing: false,
  });
  const { steps = [], touched, arrived = 0 } = preview.data ?? {};
  const outdated = touched?.runs.map(([first]) => first!.run).find(({ version, dag }) => version.version !== dag.version);
  const interrupted = left !== targets;

  const submit = async () => {
    const needless = changesRun ? new Set() : covered(steps);
    const answers: TouchedFragment[] = [];
    for (const [index, step] of steps.entries()) {
      try {
        if (!needless.has(step)) answers.push(await call(step.target, false));
      } catch (error) {
        setProgress({ left: steps.slice(index).map(({ target }) => target), unanswered: isUnanswered(error) ? step : undefined });
        throw new Error(messageOf(error), { cause: error });
      }
      onDone?.(step.target);
    }
    const { count } = joinTouched(answers);
    notify(count ? `Done: ${plural(count, 'task instance')} changed.` : 'Done.');
  };
  return (
    <FormDialog
      title={title}
      confirm={state ? `${verb} ${sentence(state).toLowerCase()}` : verb}
      danger={danger}
      onClose={onClose}
      submit={submit}
      disabled={!steps.length || preview.isFetching || (!touched?.count && !changesRun)}
    >
      <p className="quiet">{explanation}</p>
      <fieldset
        className="stack"
        disabled={interrupted && (!!unanswered || left.length < targets.length)}
        hidden={!states && !rest.options}
      >
        {states && (
          <div>
            <Segments label="New state" options={states} value={state} onChange={setState} />
          </div>
        )}
        {rest.options && (
          <div className="pair">
            {(Object.keys(options) as (keyof Options)[]).map((key) => (
              <Check
                key={key}
                label={OPTIONS[key]}
                checked={options[key]}
                onChange={(event) => setOptions({ ...options, [key]: event.target.checked })}
              />
            ))}
          </div>
        )}
      </fieldset>
      {interrupted && (
        <output className="well">
          {number(targets.length - left.length + arrived)} of {number(targets.length)} done, {number(left.length - arrived)} left.
          {arrived > 0 && ' One call got no answer, but its tasks have changed since, so it is not repeated.'}
          {left.length > arrived && ' Only what is left will be sent.'}
        </output>
      )}
      {options.latestVersion === false && outdated && (
        <p className="well">
          {outdated.dag.name} has changed since: this reruns version {outdated.version.version}, not version {outdated.dag.version}. If the
          change is the fix, tick “{OPTIONS.latestVersion}”.
        </p>
      )}
      <Scroll className="preview stack tight">
        <Loaded query={preview}>
          {(planned) => (
            <>
              {planned.refusals.map((refusal, index) => (
                <p key={index} className="bad">
                  Left out: <Words text={refusal} />
                </p>
              ))}
              <Touched {...planned.touched} />
            </>
          )}
        </Loaded>
      </Scroll>
    </FormDialog>
  );
}
