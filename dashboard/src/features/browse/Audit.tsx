import { BrowseAuditDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useParams } from '@/lib/url';
import { SearchBox } from '@/ui/Form';
import { DagLink } from '@/ui/links';
import { List } from '@/ui/List';
import { Time, Words } from '@/ui/Time';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';
import { useTimeOrder } from './order';

export function Audit() {
  const { dag, actor, action } = useParams();
  const order = useTimeOrder();
  const [filter] = dagFilter(dag) ?? [];
  const where = { dagName: filter?.name, dagNameHasPrefix: filter?.nameHasPrefix, actorContainsFold: actor, actionContainsFold: action };
  const query = useApi(
    BrowseAuditDocument,
    { where, ...order.variables },
    { refreshOn: ({ kind }) => kind !== 'TASK_STATE', keepPrevious: true, every: 30_000 },
  );
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <SearchBox label="Who" param="actor" />
        <SearchBox label="Action" param="action" />
      </div>
      <List
        query={query}
        page={({ auditLog }) => order.pageOf(auditLog)}
        label="Audit log"
        rowKey={(row) => row.id}
        empty="No entry matches"
        columns={[
          { name: 'When', orderBy: 'TIME', cell: (row) => <Time at={row.at} /> },
          { name: 'Who', cell: (row) => row.actor },
          { name: 'Action', cell: (row) => <code>{row.action}</code> },
          { name: 'DAG', cell: (row) => row.dagName && <DagLink name={row.dagName} /> },
          {
            name: 'Subject',
            cell: (row) => (
              <p className="wrap quiet">
                <Words text={row.subject} />
              </p>
            ),
          },
        ]}
      />
    </>
  );
}
