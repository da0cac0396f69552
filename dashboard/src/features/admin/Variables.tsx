import { Lock } from 'lucide-react';
import { request } from '@/api/client';
import { DeleteVariableDocument, SetVariableDocument, VariablesDocument, type VariableFragment } from '@/api/generated';
import { Check, Field, type Form } from '@/ui/Form';
import { Ago } from '@/ui/Time';
import { SearchedList, type Kind } from './EditableList';
import { DagsField, NameField, Patterns } from './fields';
import { VariableFiles } from './VariableFiles';

async function save(form: Form, ifRevision: string, item?: VariableFragment) {
  const value = item?.secret && !form.raw('value') ? undefined : form.raw('value');
  await request(SetVariableDocument, {
    name: form.text('name'),
    value,
    ifRevision,
    secret: form.checked('secret'),
    description: form.text('description'),
    dags: form.list('dags'),
  });
}

function Fields({ item }: { item?: VariableFragment }) {
  return (
    <>
      <NameField item={item} />
      <Field label="Value">
        <textarea name="value" rows={4} spellCheck={false} defaultValue={item?.value ?? ''} placeholder={item?.secret ? 'Unchanged' : ''} />
      </Field>
      <Check label="Secret: hide it here, and mask it in logs" name="secret" defaultChecked={item?.secret} />
      <Field label="Description">
        <input name="description" defaultValue={item?.description} />
      </Field>
      <DagsField dags={item?.dags} />
    </>
  );
}

const kind: Kind<VariableFragment> = {
  noun: 'variable',
  Fields,
  save,
  remove: (name) => request(DeleteVariableDocument, { name }),
  consequence: 'Tasks whose templates read it will fail.',
};

export function Variables() {
  return (
    <SearchedList
      kind={kind}
      tools={<VariableFiles />}
      operation={VariablesDocument}
      rows={(data) => data.variables}
      hint={
        <>
          Templates read a variable as <code>{'{{ var.value.NAME }}'}</code>.
        </>
      }
      columns={[
        { name: 'Name', cell: (row) => <b>{row.name}</b> },
        {
          name: 'Value',
          cell: (row) =>
            row.secret ? (
              <span className="tag">
                <Lock />
                Secret
              </span>
            ) : (
              <code>{row.value?.slice(0, 200)}</code>
            ),
        },
        { name: 'Description', cell: (row) => <span className="quiet">{row.description}</span> },
        { name: 'DAGs', cell: (row) => <Patterns of={row.dags} /> },
        { name: 'Changed', cell: (row) => <Ago at={row.updatedAt} /> },
      ]}
    />
  );
}
