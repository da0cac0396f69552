import { request } from '@/api/client';
import { TriggerDocument } from '@/api/generated';
import { zone } from '@/app/preferences';
import { navigate } from '@/lib/root';
import { fromWallClock } from '@/lib/time';
import { paths } from '@/lib/url';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Field, type Form } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { confOf, ParamFields, useDagParams } from './ParamFields';

export function TriggerDialog({ dag, onClose }: Closable & { dag: string }) {
  const query = useDagParams(dag);
  const shownZone = zone.useValue();
  const submit = async (form: Form) => {
    const logicalDate = form.text('date') ? fromWallClock(form.text('date'), shownZone) : undefined;
    const { triggerDag } = await request(TriggerDocument, { dag, logicalDate, conf: confOf(form, query.data?.params) });
    navigate(paths.dag(dag, '', { run: triggerDag.id }));
  };
  return (
    <FormDialog title={`Trigger ${dag}`} confirm="Trigger" disabled={!query.data} submit={submit} onClose={onClose}>
      <Field label={`Logical date (${shownZone})`} hint="If this is empty, the present moment.">
        <input name="date" type="datetime-local" step={1} />
      </Field>
      <Loaded query={query}>
        {({ params, paused }) => (
          <>
            <ParamFields params={params} />
            {paused && <p className="well">This DAG is paused. The run will stay queued until it is unpaused.</p>}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
