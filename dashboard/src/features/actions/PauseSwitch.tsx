import { request } from '@/api/client';
import { PauseDocument, UnpauseDocument } from '@/api/generated';
import { useAction } from '@/api/hooks';
import { notify } from '@/ui/Toast';

/** On while a DAG runs, and off while it is paused. Those who may not change that can only look. */
export function PauseSwitch({ dag: { name, paused, canOperate } }: { dag: { name: string; paused: boolean; canOperate: boolean } }) {
  const action = useAction(async (pause: boolean) => {
    await (pause ? request(PauseDocument, { dag: name }) : request(UnpauseDocument, { dag: name }));
  });
  const shown = action.isPending ? action.variables : paused;
  return (
    <button
      className="switch"
      role="switch"
      aria-checked={!shown}
      aria-label={`${name} is on`}
      disabled={!canOperate}
      title={canOperate ? (shown ? 'Unpause' : 'Pause') : shown ? 'Paused' : 'On'}
      onClick={() => action.mutate(!shown, { onError: notify })}
    />
  );
}
