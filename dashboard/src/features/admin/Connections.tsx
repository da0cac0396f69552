import { request } from '@/api/client';
import { ConnectionsDocument, DeleteConnectionDocument, SetConnectionDocument, type ConnectionFragment } from '@/api/generated';
import { parseJson } from '@/lib/words';
import { Check, Field, type Form } from '@/ui/Form';
import { Ago } from '@/ui/Time';
import { SearchedList, type Kind } from './EditableList';
import { DagsField, NameField, Patterns } from './fields';

async function save(form: Form) {
  const common = { description: form.text('description'), dags: form.list('dags') };
  const parts = {
    type: form.text('type'),
    host: form.text('host'),
    port: Number(form.text('port')),
    login: form.text('login'),
    schema: form.text('schema'),
    password: form.checked('forget') ? '' : form.raw('password') || undefined,
    extra: form.text('extra') ? parseJson(form.text('extra'), 'Extras') : undefined,
  };
  await request(SetConnectionDocument, {
    name: form.text('name'),
    input: { ...common, ...(form.text('uri') ? { uri: form.text('uri') } : parts) },
  });
}

function Fields({ item }: { item?: ConnectionFragment }) {
  return (
    <>
      <div className="pair">
        <NameField item={item} />
        <Field label="Type">
          <input name="type" defaultValue={item?.type} placeholder="postgres, http, …" />
        </Field>
        <Field label="Host">
          <input name="host" defaultValue={item?.host} />
        </Field>
        <Field label="Port">
          <input name="port" type="number" min={0} max={65535} defaultValue={item?.port || ''} />
        </Field>
        <Field label="Login">
          <input name="login" defaultValue={item?.login} autoComplete="off" />
        </Field>
        <Field label="Password">
          <input name="password" type="password" autoComplete="new-password" placeholder={item?.hasPassword ? 'Unchanged' : ''} />
        </Field>
        <Field label="Database or scheme">
          <input name="schema" defaultValue={item?.schema} />
        </Field>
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
  save,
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
