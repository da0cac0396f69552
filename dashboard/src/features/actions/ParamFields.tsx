import { Plus, X } from 'lucide-react';
import { useState } from 'react';
import { found, request } from '@/api/client';
import { ParamsDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { Check, Field, type Form } from '@/ui/Form';
import {
  controlOf,
  fieldOf,
  initialTexts,
  isNullable,
  itemControlOf,
  optionsOf,
  readConf,
  schemaOf,
  type Control,
  type Param,
} from './params';
import './actions.css';

export const useDagParams = (dag: string) =>
  useLive(['params', dag], async (signal) => {
    const { paused, timezone, currentVersion } = found((await request(ParamsDocument, { dag }, signal)).dag, 'DAG');
    return { paused, timezone, params: currentVersion.params };
  });

export const confOf = (form: Form, params: Param[] = [], zone = 'UTC') =>
  readConf(params, (param) => form.all(fieldOf(param)), form.raw('conf'), zone);

/** Numbers are typed as text: an input of the type number rounds a long one, and drops what it cannot read without a word. */
const INPUTS: Partial<Record<Control, { type?: string; step?: number; inputMode?: 'decimal' }>> = {
  number: { inputMode: 'decimal' },
  integer: { inputMode: 'decimal' },
  date: { type: 'date' },
  'date-time': { type: 'datetime-local', step: 1 },
  time: { type: 'time', step: 1 },
};

function ListInputs({ param, label, initial }: { param: Param; label: string; initial: string[] }) {
  const [rows, setRows] = useState(() => initial.map((text, key) => ({ text, key })));
  return (
    <>
      {rows.map(({ text, key }, index) => (
        <div key={key} className="row list-item">
          <input
            className="grow"
            name={fieldOf(param)}
            aria-label={`${label}, item ${index + 1}`}
            defaultValue={text}
            // oxlint-disable-next-line jsx-a11y/no-autofocus -- only an item that has just been asked for takes the focus
            autoFocus={!text}
            {...INPUTS[itemControlOf(param)]}
          />
          <button
            type="button"
            className="button icon"
            aria-label={`Remove item ${index + 1}`}
            onClick={() => setRows(rows.toSpliced(index, 1))}
          >
            <X />
          </button>
        </div>
      ))}
      <div>
        <button type="button" className="button" onClick={() => setRows([...rows, { text: '', key: (rows.at(-1)?.key ?? 0) + 1 }])}>
          <Plus />
          Add an item
        </button>
      </div>
    </>
  );
}

function ParamField({ param, zone }: { param: Param; zone: string }) {
  const control = controlOf(param);
  const { title = param.name, description, values_display: names } = schemaOf(param);
  const [name, texts] = [fieldOf(param), initialTexts(param, zone)];
  const field = { label: control === 'date-time' ? `${title} (${zone})` : title, hint: description };
  const input = { name, defaultValue: texts[0] };
  const options = () =>
    optionsOf(param).map((value) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return { value: JSON.stringify(value), label: names && Object.hasOwn(names, text) ? String(names[text]) : text };
    });
  switch (control) {
    case 'choice':
      return (
        <Field {...field}>
          <select {...input}>
            {(param.default == null || (isNullable(param) && !schemaOf(param).enum)) && <option value="">Not set</option>}
            {options().map(({ value, label }) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </Field>
      );
    case 'choices':
      return (
        <Field {...field} group={name}>
          <div className="pair">
            {options().map((option) => (
              <Check key={option.value} {...option} name={name} defaultChecked={texts.includes(option.value)} />
            ))}
          </div>
        </Field>
      );
    case 'list':
      return (
        <Field {...field} group={name}>
          <ListInputs param={param} label={title} initial={texts} />
        </Field>
      );
    case 'switch':
      return (
        <Field {...field}>
          {/* oxlint-disable-next-line jsx-a11y/role-has-required-aria-props -- a check box has that state by itself */}
          <input type="checkbox" role="switch" className="switch" name={name} value="true" defaultChecked={texts.length > 0} />
        </Field>
      );
    case 'json':
    case 'lines':
      return (
        <Field {...field}>
          <textarea {...input} rows={3} spellCheck={false} placeholder={control === 'json' ? 'JSON' : undefined} />
        </Field>
      );
    default:
      return (
        <Field {...field}>
          <input {...input} {...INPUTS[control]} autoComplete="off" />
        </Field>
      );
  }
}

/** A field for each of a DAG's params, and one for any other conf. Times are in the DAG's zone. */
export function ParamFields({ params, zone = 'UTC', further = true }: { params: Param[]; zone?: string; further?: boolean }) {
  return (
    <>
      {params.map((param) => (
        <ParamField key={param.name} param={param} zone={zone} />
      ))}
      <details hidden={!further}>
        <summary className="quiet">Further conf</summary>
        <Field label="Further conf, as JSON">
          <textarea name="conf" rows={3} spellCheck={false} placeholder='{"key": "value"}' />
        </Field>
      </details>
    </>
  );
}
