import { request } from '@/api/client';
import { TriggerDocument } from '@/api/generated';
import { navigate } from '@/lib/root';
import { fromWallClock } from '@/lib/time';
import { paths } from '@/lib/url';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Field, type Form } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { confOf, ParamFields, useDagParams } from './ParamFields';

export function TriggerDialog({ dag, onClose }: Closable & { dag: string }) {
  const query = useDagParams(dag);
  const { params, timezone = 'UTC' } = query.data ?? {};
  const submit = async (form: Form) => {
    const logicalDate = form.text('date') ? fromWallClock(form.text('date'), timezone) : undefined;
    const { triggerDag } = await request(TriggerDocument, { dag, logicalDate, conf: confOf(form, params, timezone) });
    navigate(paths.dag(dag, '', { run: triggerDag.id }));
  };
  return (
    <FormDialog title={`Trigger ${dag}`} confirm="Trigger" disabled={!query.data} submit={submit} zone={timezone} onClose={onClose}>
      <Loaded query={query}>
        {({ params: all, paused }) => (
          <>
            <Field label={`Logical date (${timezone})`} hint="If this is empty, the present moment.">
              <input name="date" type="datetime-local" step={1} max="9000-12-31T23:59" />
            </Field>
            <ParamFields params={all} zone={timezone} />
            {paused && <p className="well">This DAG is paused. The run will stay queued until it is unpaused.</p>}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}
