import { useMutation } from '@tanstack/react-query';
import { PlugZap } from 'lucide-react';
import { useState } from 'react';
import { request } from '@/api/client';
import {
  ConnectionsDocument,
  DeleteConnectionDocument,
  SetConnectionDocument,
  TestConnectionDocument,
  type ConnectionFragment,
} from '@/api/generated';
import { asSentence } from '@/lib/words';
import { Check, Field, readForm, type Form } from '@/ui/Form';
import { Ago } from '@/ui/Time';
import { ANY_TYPE, CONNECTION_TYPES, typeNamed, type Extra, type Part } from './connectionTypes';
import { SearchedList, type Kind } from './EditableList';
import { DagsField, NameField, Patterns } from './fields';

function connectionOf(form: Form) {
  const common = { description: form.text('description'), dags: form.list('dags') };
  const typed = typeNamed(form.text('type'))
    .extras.map(({ key }) => [key, form.text(`extra.${key}`)])
    .filter(([, text]) => text)
    .map(([key, text]) => [key, text === 'true' || text === 'false' ? text === 'true' : text]);
  const parts = {
    type: form.text('type'),
    host: form.text('host'),
    port: Number(form.text('port')),
    login: form.text('login'),
    schema: form.text('schema'),
    password: form.checked('forget') ? '' : form.raw('password') || undefined,
    extra: { ...form.object('extra'), ...Object.fromEntries(typed) },
  };
  return { name: form.text('name'), input: { ...common, ...(form.text('uri') ? { uri: form.text('uri') } : parts) } };
}

/** Tries what the form holds, without saving it. */
function TestButton() {
  const test = useMutation({
    mutationFn: async (form: Form) => (await request(TestConnectionDocument, connectionOf(form))).testConnection,
  });
  const message = test.error?.message ?? test.data?.message;
  return (
    <>
      <button
        type="button"
        className="button"
        title="Tries it from the server. A runner elsewhere may fare differently."
        disabled={test.isPending}
        onClick={({ currentTarget: { form } }) => form?.reportValidity() && test.mutate(readForm(form))}
      >
        <PlugZap />
        Test
      </button>
      <output className={`grow small wrap ${test.data?.ok ? 'good' : 'bad'}`}>
        {message && asSentence(`${test.data?.ok ? 'It worked' : 'It failed'}: ${message}`)}
      </output>
    </>
  );
}

function ExtraField({ extra: { key, label, options, lines, secret }, stored }: { extra: Extra; stored?: boolean }) {
  const input = { name: `extra.${key}`, placeholder: stored ? 'Unchanged' : '', autoComplete: 'off' };
  return (
    <Field label={label}>
      {options ? (
        <select name={input.name}>
          <option value="">{stored ? 'Unchanged' : 'Default'}</option>
          {options.map((option) => (
            <option key={option}>{option}</option>
          ))}
        </select>
      ) : lines ? (
        <textarea {...input} rows={1} spellCheck={false} />
      ) : (
        <input {...input} type={secret ? 'password' : 'text'} />
      )}
    </Field>
  );
}

function Fields({ item }: { item?: ConnectionFragment }) {
  const [type, setType] = useState(item?.type ?? '');
  const { parts, port, extras } = typeNamed(type);
  const inputs = {
    host: { defaultValue: item?.host },
    port: { defaultValue: item?.port || undefined, type: 'number', min: 0, max: 65535, placeholder: port?.toString() },
    login: { defaultValue: item?.login, autoComplete: 'off' },
    password: {
      defaultValue: undefined,
      type: 'password',
      autoComplete: 'new-password',
      placeholder: item?.hasPassword ? 'Unchanged' : '',
    },
    schema: { defaultValue: item?.schema },
  };
  return (
    <>
      <datalist id="connection-types">
        {[...CONNECTION_TYPES.keys()].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </datalist>
      <div className="pair">
        <NameField item={item} />
        <Field label="Type">
          <input
            name="type"
            list="connection-types"
            value={type}
            placeholder="postgres, http, …"
            onChange={(event) => setType(event.target.value)}
          />
        </Field>
        {(Object.keys(inputs) as Part[]).map(
          (part) =>
            // A part that has a value is shown even if the type does not use it, since saving would empty it.
            (parts[part] || inputs[part].defaultValue) && (
              <Field key={part} label={parts[part] ?? ANY_TYPE.parts[part]}>
                <input name={part} {...inputs[part]} />
              </Field>
            ),
        )}
        {extras.map((extra) => (
          <ExtraField key={extra.key} extra={extra} stored={item?.extraKeys.includes(extra.key)} />
        ))}
        <Field label="Description">
          <input name="description" defaultValue={item?.description} />
        </Field>
      </div>
      {item?.hasPassword && <Check label="Remove the password" name="forget" />}
      <Field
        label="Extras"
        hint={`A JSON object of keys to set; null removes one.${item?.extraKeys.length ? ` It has: ${item.extraKeys.join(', ')}.` : ''}`}
      >
        <textarea name="extra" rows={2} />
      </Field>
      <DagsField dags={item?.dags} />
      <Field label="Or paste an Airflow URI" hint="It replaces all the parts above.">
        <input name="uri" type="password" autoComplete="off" />
      </Field>
    </>
  );
}

const kind: Kind<ConnectionFragment> = {
  noun: 'connection',
  Fields,
  save: async (form, ifRevision) => void (await request(SetConnectionDocument, { ...connectionOf(form), ifRevision })),
  aside: <TestButton />,
  remove: (name) => request(DeleteConnectionDocument, { name }),
  consequence: 'Tasks that use it will fail.',
};

export function Connections() {
  return (
    <SearchedList
      kind={kind}
      operation={ConnectionsDocument}
      rows={(data) => data.connections}
      hint="A connection says how tasks reach a database or a service. Its password is stored encrypted."
      columns={[
        { name: 'Name', cell: (row) => <b>{row.name}</b> },
        { name: 'Type', cell: (row) => row.type && <span className="tag">{row.type}</span> },
        {
          name: 'Address',
          cell: ({ login, host, port, schema }) => (
            <code>{`${login && `${login}@`}${host}${port ? `:${port}` : ''}${schema && `/${schema}`}`}</code>
          ),
        },
        { name: 'Description', cell: (row) => <span className="quiet">{row.description}</span> },
        { name: 'DAGs', cell: (row) => <Patterns of={row.dags} /> },
        { name: 'Changed', cell: (row) => <Ago at={row.updatedAt} /> },
      ]}
    />
  );
}
