import { request } from '@/api/client';
import { UpdateDatasetDocument } from '@/api/generated';
import { zone } from '@/app/preferences';
import { fromWallClock } from '@/lib/time';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Field, type Form } from '@/ui/Form';

export function UpdateDialog({ uri, onClose }: Closable & { uri: string }) {
  const shownZone = zone.useValue();
  const submit = async (form: Form) => {
    const time = (name: string) => (form.text(name) ? fromWallClock(form.text(name), shownZone) : undefined);
    await request(UpdateDatasetDocument, { uri, start: time('start'), end: time('end'), details: form.json('details') });
  };
  return (
    <FormDialog title="Record an update" confirm="Record" submit={submit} onClose={onClose}>
      <p className="quiet">
        This says that {uri} was written, and may start the DAGs that consume it. With no interval, it stands for now.
      </p>
      <div className="pair">
        <Field label={`Data from (${shownZone})`}>
          <input name="start" type="datetime-local" />
        </Field>
        <Field label={`Data to (${shownZone})`}>
          <input name="end" type="datetime-local" />
        </Field>
      </div>
      <Field label="Details" hint="JSON for the consumers' templates.">
        <textarea name="details" rows={3} />
      </Field>
    </FormDialog>
  );
}
