import { KeyRound } from 'lucide-react';
import { request } from '@/api/client';
import { CreateSignInLinkDocument, DeleteUserDocument, SetUserDocument, UsersDocument, type UserFragment } from '@/api/generated';
import { FormDialog, Opener } from '@/ui/Dialog';
import { Check, type Form } from '@/ui/Form';
import { Ago } from '@/ui/Time';
import { GrantFields, Grants, grantsOf } from './Grants';
import { SearchedList, type Kind } from './EditableList';
import { NameField, ShownOnce } from './fields';

async function save(form: Form) {
  await request(SetUserDocument, { name: form.text('name'), grants: grantsOf(form), disabled: form.checked('disabled') });
}

function Fields({ item }: { item?: UserFragment }) {
  return (
    <>
      <NameField item={item} hint="Their email address, if they use single sign-on." />
      <GrantFields initial={item?.grants} />
      <Check label="Disabled: they cannot sign in, and their tokens do not work" name="disabled" defaultChecked={item?.disabled} />
    </>
  );
}

const signInLink = ({ name }: UserFragment) => (
  <Opener label={`Make a sign-in link for ${name}`} icon={KeyRound} look="icon">
    {(close) => (
      <FormDialog
        title={`Sign-in link for ${name}`}
        confirm="Make the link"
        onClose={close}
        submit={async () => (
          <ShownOnce
            label="Link"
            secret={new URL((await request(CreateSignInLinkDocument, { user: name })).createSignInLink.url, location.origin).href}
          />
        )}
      >
        <p>Whoever opens the link is signed in as {name}. It works once, within a day.</p>
      </FormDialog>
    )}
  </Opener>
);

const kind: Kind<UserFragment> = {
  noun: 'user',
  Fields,
  save,
  remove: (name) => request(DeleteUserDocument, { name }),
  consequence: 'Their tokens and sessions end at once.',
  moreButtons: signInLink,
};

export function Users() {
  return (
    <SearchedList
      kind={kind}
      operation={UsersDocument}
      rows={(data) => data.users}
      hint="Add a user, and send them a sign-in link."
      columns={[
        {
          name: 'Name',
          cell: (row) => (
            <span className="line">
              <b>{row.name}</b>
              {row.disabled && <span className="tag warn">Disabled</span>}
            </span>
          ),
        },
        { name: 'Roles', cell: (row) => <Grants of={row.grants} /> },
        { name: 'Added', cell: (row) => <Ago at={row.createdAt} /> },
      ]}
    />
  );
}
