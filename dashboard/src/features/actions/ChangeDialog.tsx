import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { TouchedFragment } from '@/api/generated';
import { instanceName, number, plural, sentence } from '@/lib/words';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Check, Segments } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Mark } from '@/ui/State';
import { Time } from '@/ui/Time';
import { notify } from '@/ui/Toast';
import { joinTouched, type Target } from './targets';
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
      <Scroll className="preview stack tight">
        <Loaded query={preview}>
          {({ count, runs, unlisted }) => (
            <>
              <b>{count ? `This touches ${plural(count, 'task instance')}` : 'This touches no task instance'}</b>
              {runs.length > 1 && (
                <p>
                  In {unlisted > 0 && 'at least '}
                  {plural(runs.length, 'run')} of {[...new Set(runs.map(([first]) => first!.run.dag.name))].join(', ')}
                </p>
              )}
              {runs.map((instances) => {
                const { run } = instances[0]!;
                return (
                  <div key={run.id} className="stack tight">
                    <p className="quiet">
                      {run.dag.name} · <Time at={run.logicalDate} />
                    </p>
                    <ul className="chips">
                      {instances.map((one) => (
                        <li key={one.id} className="line">
                          <Mark state={one.state} />
                          <span className="clip">{instanceName(one)}</span>
                        </li>
                      ))}
                    </ul>
                  </div>
                );
              })}
              {unlisted > 0 && <p className="quiet">And {number(unlisted)} more.</p>}
            </>
          )}
        </Loaded>
      </Scroll>
    </FormDialog>
  );
}
