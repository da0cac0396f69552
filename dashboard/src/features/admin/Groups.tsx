import { request } from '@/api/client';
import { DeleteUserGroupDocument, SetUserGroupDocument, UserGroupsDocument, type UserGroupFragment } from '@/api/generated';
import { Field, type Form } from '@/ui/Form';
import { SearchedList, type Kind } from './EditableList';
import { NameField } from './fields';
import { GrantFields, Grants, grantsOf } from './Grants';

async function save(form: Form, ifRevision: string) {
  await request(SetUserGroupDocument, {
    name: form.text('name'),
    grants: grantsOf(form),
    description: form.text('description'),
    ifRevision,
  });
}

function Fields({ item }: { item?: UserGroupFragment }) {
  return (
    <>
      <NameField item={item} hint="Exactly as the sign-in provider sends it. Microsoft Entra ID sends the group's object ID." />
      <Field label="Description">
        <input name="description" defaultValue={item?.description} />
      </Field>
      <GrantFields initial={item?.grants} />
    </>
  );
}

const kind: Kind<UserGroupFragment> = {
  noun: 'group',
  Fields,
  save,
  remove: (name) => request(DeleteUserGroupDocument, { name }),
  consequence: 'Its members lose its roles at once. They remain users.',
};

export function Groups() {
  return (
    <SearchedList
      kind={kind}
      operation={UserGroupsDocument}
      rows={(data) => data.userGroups}
      hint="Give roles to a group of your sign-in provider, and its members can sign in without being added first."
      columns={[
        { name: 'Name', cell: (row) => <b>{row.name}</b> },
        { name: 'Roles', cell: (row) => <Grants of={row.grants} /> },
        { name: 'Description', cell: (row) => <span className="quiet">{row.description}</span> },
      ]}
    />
  );
}
