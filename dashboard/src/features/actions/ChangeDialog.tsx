import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { TouchedFragment } from '@/api/generated';
import { plural, sentence } from '@/lib/words';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Check, Segments } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { notify } from '@/ui/Toast';
import { joinTouched, type Target } from './targets';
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
  send: (variables: Target & Options & { dryRun: boolean }, state: State) => Promise<{ touched: TouchedFragment }>;
}

/** Shows what a change would touch, from a dry run of the very same call, and then makes it. */
export function ChangeDialog<State extends string>({
  title,
  verb,
  explanation,
  danger,
  targets,
  states,
  changesRun,
  send,
  onClose,
  ...rest
}: ChangeProps<State> & Closable & { title: string }) {
  const [options, setOptions] = useState(rest.options ?? {});
  const [state, setState] = useState(states?.[0] as State);
  // Live lists go on changing behind the dialog, and what is confirmed must be what was shown.
  const [aimed] = useState(targets);
  const sendAll = async (dryRun: boolean) => {
    const answers = [];
    for (const target of aimed) answers.push((await send({ ...target, ...options, dryRun }, state)).touched);
    return joinTouched(answers);
  };
  const preview = useQuery({ queryKey: ['preview', verb, aimed, options, state], queryFn: () => sendAll(true), gcTime: 0 });
  const outdated = preview.data?.runs.map(([first]) => first!.run).find(({ version, dag }) => version.version !== dag.version);
  const submit = async () => {
    const { count } = await sendAll(false);
    notify(count ? `Done: ${plural(count, 'task instance')} changed.` : 'Done.');
  };
  return (
    <FormDialog
      title={title}
      confirm={state ? `${verb} ${sentence(state).toLowerCase()}` : verb}
      danger={danger}
      onClose={onClose}
      submit={submit}
      disabled={!preview.data || (!preview.data.count && !changesRun)}
    >
      <p className="quiet">{explanation}</p>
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
      {options.latestVersion === false && outdated && (
        <p className="well">
          {outdated.dag.name} has changed since: this reruns version {outdated.version.version}, not version {outdated.dag.version}. If the
          change is the fix, tick “{OPTIONS.latestVersion}”.
        </p>
      )}
      <Scroll className="preview stack tight">
        <Loaded query={preview}>{(touched) => <Touched {...touched} />}</Loaded>
      </Scroll>
    </FormDialog>
  );
}
