import { useState } from 'react';
import { request } from '@/api/client';
import { PauseDocument, RunsDueDocument, UnpauseDocument } from '@/api/generated';
import { useAction } from '@/api/hooks';
import { ignoreRepeatClicks } from '@/lib/clicks';
import { plural } from '@/lib/words';
import { FormDialog } from '@/ui/Dialog';
import { notify } from '@/ui/Toast';

/** Where the server stops counting. */
const MOST_DUE = 10_000;

/** On while a DAG runs, and off while it is paused. Those who may not change that can only look. */
export function PauseSwitch({ dag: { name, paused, canOperate } }: { dag: { name: string; paused: boolean; canOperate: boolean } }) {
  const [backlog, setBacklog] = useState(0);
  const unpause = async () => void (await request(UnpauseDocument, { dag: name }));
  const action = useAction(async (pause: boolean) => {
    if (pause) return void (await request(PauseDocument, { dag: name }));
    const due = (await request(RunsDueDocument, { dag: name })).dag?.runsDue ?? 0;
    if (due > 1) return setBacklog(due);
    await unpause();
    if (due === 1) notify(`One run of ${name} follows at once.`);
  });
  const shown = action.isPending ? action.variables : paused;
  return (
    <>
      <button
        className="switch"
        role="switch"
        aria-checked={!shown}
        aria-label={`${name} is on`}
        disabled={!canOperate}
        title={canOperate ? (shown ? 'Unpause' : 'Pause') : shown ? 'Paused' : 'On'}
        onClick={() => {
          ignoreRepeatClicks();
          action.mutate(!shown, { onError: notify });
        }}
      />
      {backlog > 0 && (
        <FormDialog title={`Unpause ${name}`} confirm="Unpause" submit={unpause} onClose={() => setBacklog(0)}>
          <p>
            {plural(backlog, 'run')}
            {backlog === MOST_DUE && ' or more'} will follow at once, as its schedule catches up.
          </p>
        </FormDialog>
      )}
    </>
  );
}
