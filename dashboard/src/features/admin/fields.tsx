import { CopyButton } from '@/ui/CopyButton';
import { Field } from '@/ui/Form';

export function NameField({ item, hint }: { item?: { name: string }; hint?: string }) {
  return (
    <Field label="Name" hint={hint}>
      <input name="name" defaultValue={item?.name} readOnly={!!item} required autoComplete="off" />
    </Field>
  );
}

export function ListField({ label, name, values, hint }: { label: string; name: string; values?: string[]; hint: string }) {
  return (
    <Field label={label} hint={hint}>
      <input name={name} defaultValue={values?.join(', ')} autoComplete="off" />
    </Field>
  );
}

export const DagsField = ({ dags }: { dags?: string[] }) => (
  <ListField label="DAGs" name="dags" values={dags} hint="Patterns such as finance_*, with commas between. Empty for all." />
);

export const Patterns = ({ of }: { of: string[] }) => (of.length ? <code>{of.join(', ')}</code> : <span className="quiet">All</span>);

/** A secret that the server will not show again. */
export function ShownOnce({ label, secret }: { label: string; secret: string }) {
  return (
    <>
      <Field label={label} hint="Copy it now: it is shown only this once.">
        {/* oxlint-disable-next-line jsx-a11y/no-autofocus -- the button that had the focus has gone */}
        <input className="mono" readOnly autoFocus value={secret} onFocus={(event) => event.target.select()} />
      </Field>
      <div>
        <CopyButton label={`Copy the ${label.toLowerCase()}`} text={secret} />
      </div>
    </>
  );
}
