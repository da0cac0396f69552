import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { request } from '@/api/client';
import { CreateSignInLinkDocument, DeleteUserDocument, SetUserDocument, UsersDocument, type UserFragment } from '@/api/generated';
import { FormDialog, Opener } from '@/ui/Dialog';
import { Check, Field, type Form } from '@/ui/Form';
import { Ago } from '@/ui/Time';
import { GrantFields, Grants, grantsOf } from './Grants';
import { SearchedList, type Kind } from './EditableList';
import { NameField, ShownOnce } from './fields';

async function save(form: Form, ifRevision: string) {
  // A subject that was not edited is left out: the user may have been linked since the form opened, or under another issuer.
  const subject = form.text('subject') === form.text('shownSubject') ? null : form.text('subject');
  await request(SetUserDocument, {
    name: form.text('name'),
    grants: grantsOf(form),
    disabled: form.checked('disabled'),
    subject,
    ifRevision,
  });
}

function AccountFields({ item }: { item?: UserFragment }) {
  const [account] = useState(item?.account);
  const hint = account
    ? `Their account at ${account.issuer}. Empty it to unlink them.`
    : 'Leave it empty, and the first account with this verified address is linked.';
  return (
    <>
      <Field label="Single sign-on subject" hint={hint}>
        <input name="subject" className="mono" defaultValue={account?.subject} autoComplete="off" />
      </Field>
      <input name="shownSubject" type="hidden" value={account?.subject ?? ''} />
      {item?.groupsExpireAt && (
        <Field label="Groups at their last sign-in" hint="These give roles for a week from that sign-in.">
          <textarea className="mono" readOnly rows={Math.min(item.groups.length, 5)} value={item.groups.join('\n')} />
        </Field>
      )}
    </>
  );
}

function Fields({ item }: { item?: UserFragment }) {
  return (
    <>
      <NameField item={item} hint="Their email address, if they use single sign-on." />
      <GrantFields initial={item?.grants} />
      <AccountFields item={item} />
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
              {row.account && <span className="tag">Single sign-on</span>}
            </span>
          ),
        },
        { name: 'Roles', cell: (row) => <Grants of={row.grants} /> },
        { name: 'Roles from groups', cell: (row) => <Grants of={row.groupGrants} /> },
        { name: 'Added', cell: (row) => <Ago at={row.createdAt} /> },
      ]}
    />
  );
}
