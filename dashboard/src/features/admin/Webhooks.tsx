import { RotateCw } from 'lucide-react';
import { request } from '@/api/client';
import {
  DeleteWebhookDocument,
  RetryWebhookDocument,
  SetWebhookDocument,
  WebhooksDocument,
  type EventKind,
  type WebhookFragment,
} from '@/api/generated';
import { useApi } from '@/api/hooks';
import { number } from '@/lib/words';
import { FormDialog, Opener } from '@/ui/Dialog';
import { Check, Field, type Form } from '@/ui/Form';
import { Problem } from '@/ui/Loaded';
import { Ago } from '@/ui/Time';
import { EditableList, type Kind } from './EditableList';
import { DagsField, ListField, NameField, Patterns, ShownOnce } from './fields';
import { SETTINGS } from './liveness';

const EVENTS: Record<EventKind, string> = {
  RUN_STATE: 'Run states',
  TASK_STATE: 'Task states',
  CALLBACK_STATE: 'Callback states',
  DATASET_UPDATE: 'Dataset updates',
  APPROVAL: 'Approvals',
  SLA_MISS: 'Missed deadlines',
  SLA_RISK: 'Deadlines at risk',
  DATASET_CHANGE: 'Changes to datasets',
  CHECK_RESULT: 'Results of checks',
  MODEL_STATE: 'States of dbt models',
  DAG_CHANGE: 'Changes to DAGs',
  RUN_CHANGE: 'Changes to runs',
  BACKFILL_STATE: 'Backfill states',
  JOB_STATE: 'Outside jobs',
  SETTING_CHANGE: 'Changes to settings',
};

async function save(form: Form, ifRevision: string) {
  const filters = {
    kinds: form.all('kind') as EventKind[],
    dags: form.list('dags'),
    states: form.list('states').map((state) => state.toUpperCase()),
    datasets: form.list('datasets'),
  };
  const { setWebhook } = await request(SetWebhookDocument, {
    input: { name: form.text('name'), url: form.text('url') || undefined, paused: form.checked('paused'), ...filters },
    ifRevision,
  });
  return setWebhook.secret && <ShownOnce label="Signing secret" secret={setWebhook.secret} />;
}

function Fields({ item }: { item?: WebhookFragment }) {
  return (
    <>
      <div className="pair">
        <NameField item={item} />
        <Field label="URL">
          <input name="url" type="url" required={!item} autoComplete="off" placeholder={item && 'Unchanged'} />
        </Field>
      </div>
      <b>Events (all, if none is chosen)</b>
      <div className="pair">
        {Object.entries(EVENTS).map(([event, label]) => (
          <Check key={event} label={label} name="kind" value={event} defaultChecked={item?.kinds.includes(event as EventKind)} />
        ))}
      </div>
      <DagsField dags={item?.dags} />
      <div className="pair">
        <ListField label="States" name="states" values={item?.states} hint="Such as FAILED. Empty for all." />
        <ListField label="Datasets" name="datasets" values={item?.datasets} hint="Patterns of URIs. Empty for all." />
      </div>
      <Check label="Paused: hold its events back" name="paused" defaultChecked={item?.paused} />
    </>
  );
}

const retry = ({ name, delivery }: WebhookFragment) =>
  delivery.failures > 0 && (
    <Opener label={`Retry ${name}`} icon={RotateCw} look="icon">
      {(close) => (
        <FormDialog
          title={`Retry ${name}`}
          confirm="Retry now"
          onClose={close}
          submit={async (form) => void (await request(RetryWebhookDocument, { name, skip: form.checked('skip') }))}
        >
          <Problem error={delivery.lastError} />
          <Check label="Give up the event that is failing, and go on with the next" name="skip" />
        </FormDialog>
      )}
    </Opener>
  );

function Delivery({ paused, delivery: { failures, lastError, retryAt } }: WebhookFragment) {
  if (paused) return <span className="tag warn">Paused</span>;
  return failures ? (
    <span className="line" title={lastError}>
      <span className="tag bad">Failing</span>retry <Ago at={retryAt} />
    </span>
  ) : (
    <span className="tag good">Healthy</span>
  );
}

const kind: Kind<WebhookFragment> = {
  noun: 'webhook',
  Fields,
  save,
  remove: (name) => request(DeleteWebhookDocument, { name }),
  consequence: 'Events that it has not been sent yet are dropped.',
  moreButtons: retry,
};

export function Webhooks() {
  return (
    <EditableList
      kind={kind}
      lead="A webhook is sent events: signed, in order, and each until it is accepted."
      query={useApi(WebhooksDocument, {}, { ...SETTINGS, every: 5000 })}
      page={({ webhooks }) => ({ rows: webhooks })}
      empty="No webhooks"
      columns={[
        { name: 'Name', cell: (row) => <b>{row.name}</b> },
        { name: 'To', cell: (row) => <code>{row.origin}</code> },
        { name: 'Events', cell: (row) => row.kinds.map((event) => EVENTS[event]).join(', ') || 'All' },
        { name: 'DAGs', cell: (row) => <Patterns of={row.dags} /> },
        { name: 'Delivery', cell: (row) => <Delivery {...row} /> },
        { name: 'Sent', cell: (row) => number(row.delivery.delivered) },
        { name: 'Waiting', cell: (row) => number(row.delivery.backlog) },
      ]}
    />
  );
}
