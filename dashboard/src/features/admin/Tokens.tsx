import { Plus } from 'lucide-react';
import { request } from '@/api/client';
import { CreateTokenDocument, RevokeTokenDocument, TokensDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useMe } from '@/app/session';
import { DAY } from '@/lib/time';
import { setFilter, useParams } from '@/lib/url';
import { ConfirmButton, FormDialog, Opener, type Closable } from '@/ui/Dialog';
import { Check, Field, type Form } from '@/ui/Form';
import { keyset, List } from '@/ui/List';
import { Ago } from '@/ui/Time';
import { NameField, ShownOnce } from './fields';
import { GrantFields, Grants, grantsOf } from './Grants';
import { SETTINGS } from './liveness';

async function create(form: Form) {
  const grants = grantsOf(form);
  const expiresAt = new Date(Date.now() + Number(form.text('days')) * DAY).toISOString();
  const { createToken } = await request(CreateTokenDocument, {
    name: form.text('name'),
    grants: grants.length ? grants : undefined,
    expiresAt,
  });
  return <ShownOnce label="Token" secret={createToken.secret} />;
}

function Maker({ onClose }: Closable) {
  return (
    <FormDialog title="Make a token" confirm="Make the token" submit={create} onClose={onClose}>
      <div className="pair">
        <NameField hint="What it is for. The audit log shows it." />
        <Field label="Days until it expires">
          <input name="days" type="number" min={1} max={3650} defaultValue={90} required />
        </Field>
      </div>
      <GrantFields />
      <p className="quiet">With no roles, it may do whatever you may.</p>
    </FormDialog>
  );
}

export function Tokens() {
  const { ended, page } = useParams();
  return (
    <>
      <div className="toolbar">
        <Check
          label="Also show expired and revoked tokens"
          checked={!!ended}
          onChange={(event) => setFilter({ ended: event.target.checked ? 1 : null })}
        />
        <span className="grow" />
        {useMe().canCreateTokens && (
          <Opener label="Make a token" icon={Plus} look="primary">
            {(close) => <Maker onClose={close} />}
          </Opener>
        )}
      </div>
      <List
        query={useApi(TokensDocument, { ended: !!ended, after: page }, SETTINGS)}
        page={({ tokens }) => keyset(tokens, (row) => row.id)}
        label="Tokens"
        rowKey={(row) => row.id}
        empty="No tokens"
        hint="A token lets a script, a runner or an OpenLineage client call the API."
        columns={[
          { name: 'Name', cell: (row) => <b>{row.name}</b> },
          { name: 'Acts for', cell: (row) => row.owner ?? <span className="quiet">No user</span> },
          { name: 'Roles', cell: (row) => (row.grants ? <Grants of={row.grants} /> : <span className="quiet">Its user's</span>) },
          {
            name: 'Made',
            cell: (row) => (
              <span className="quiet">
                <Ago at={row.createdAt} /> by {row.createdBy}
              </span>
            ),
          },
          { name: 'Expires', cell: (row) => (row.revokedAt ? <span className="tag bad">Revoked</span> : <Ago at={row.expiresAt} />) },
          {
            name: 'Actions',
            actions: true,
            cell: ({ id, name, revokedAt }) =>
              !revokedAt && (
                <ConfirmButton label="Revoke" title={`Revoke ${name}`} confirm="Revoke" act={() => request(RevokeTokenDocument, { id })}>
                  It stops working at once, as do its subscriptions and the browser sessions that were opened with it.
                </ConfirmButton>
              ),
          },
        ]}
      />
    </>
  );
}
