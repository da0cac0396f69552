import { Link } from 'wouter';
import { request } from '@/api/client';
import { DeletePoolDocument, PoolsDocument, SetPoolDocument, type PoolFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths, useParams } from '@/lib/url';
import { Field, type Form } from '@/ui/Form';
import { Meter } from '@/ui/State';
import { EditableList, type Kind } from './EditableList';
import { NameField } from './fields';
import { CAPACITY } from './liveness';
import { PoolSide } from './PoolSide';

async function save(form: Form, ifRevision: string) {
  await request(SetPoolDocument, {
    name: form.text('name'),
    slots: Number(form.text('slots')),
    description: form.text('description'),
    ifRevision,
  });
}

function Fields({ item }: { item?: PoolFragment }) {
  return (
    <>
      <div className="pair">
        <NameField item={item} />
        <Field label="Slots">
          <input name="slots" type="number" min={0} required defaultValue={item?.slots} />
        </Field>
      </div>
      <Field label="Description">
        <input name="description" defaultValue={item?.description} />
      </Field>
    </>
  );
}

const kind: Kind<PoolFragment> = {
  noun: 'pool',
  Fields,
  save,
  remove: (name) => request(DeletePoolDocument, { name }),
  consequence: 'Tasks that name it will wait until it is made again.',
};

export function Pools() {
  const { pool } = useParams();
  return (
    <div className="split">
      <div className="fill">
        <EditableList
          kind={kind}
          lead="A pool limits how many tasks use something at once. Choose one to see who holds it and who waits."
          query={useApi(PoolsDocument, {}, CAPACITY)}
          page={({ pools }) => ({ rows: pools })}
          empty="No pools"
          columns={[
            { name: 'Name', sort: (row) => row.name, cell: (row) => <Link href={paths.pool(row.name)}>{row.name}</Link> },
            { name: 'Slots in use', sort: (row) => row.used, cell: (row) => <Meter used={row.used} of={row.slots} /> },
            { name: 'Waiting', sort: (row) => row.waiting, cell: (row) => row.waiting },
            { name: 'Description', cell: (row) => <span className="quiet">{row.description}</span> },
          ]}
        />
      </div>
      {pool && <PoolSide name={pool} />}
    </div>
  );
}
