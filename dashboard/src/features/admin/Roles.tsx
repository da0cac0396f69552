import { RolesDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { sentence } from '@/lib/words';
import { List } from '@/ui/List';

export function Roles() {
  return (
    <>
      <div className="toolbar quiet">A user, a group or a token holds any number of roles, each over the DAGs that match a pattern.</div>
      <List
        query={useApi(RolesDocument, {})}
        page={(data) => ({ rows: data.__type?.enumValues ?? [] })}
        label="Roles"
        rowKey={(row) => row.name}
        empty="No roles"
        columns={[
          { name: 'Role', cell: (row) => <b>{sentence(row.name)}</b> },
          { name: 'What it may do', cell: (row) => <p className="wrap">{row.description}</p> },
        ]}
      />
    </>
  );
}
