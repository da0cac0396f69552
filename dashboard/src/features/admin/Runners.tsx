import { Link } from 'wouter';
import { RunnersDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { List } from '@/ui/List';
import { Meter } from '@/ui/State';
import { Ago } from '@/ui/Time';
import { Patterns } from './fields';
import { CAPACITY } from './liveness';

export function Runners() {
  const query = useApi(RunnersDocument, {}, CAPACITY);
  return (
    <>
      <div className="toolbar quiet">
        {query.data &&
          (query.data.leader ? `The scheduler is led by ${query.data.leader}.` : <span className="tag bad">No scheduler leads</span>)}
      </div>
      <List
        query={query}
        page={({ runners }) => ({ rows: runners })}
        label="Runners"
        rowKey={(row) => row.name}
        empty="No runner has been heard from"
        hint={
          <>
            Start one with <code>freshet runner</code>.
          </>
        }
        columns={[
          { name: 'Name', sort: (row) => row.name, cell: (row) => <b>{row.name}</b> },
          {
            name: 'State',
            cell: ({ alive, draining }) => (
              <span className={`tag ${!alive ? 'bad' : draining ? 'warn' : 'good'}`}>
                {!alive ? 'Gone' : draining ? 'Draining' : 'Alive'}
              </span>
            ),
          },
          { name: 'Executor', cell: (row) => row.executor },
          { name: 'Queues', cell: (row) => <Patterns of={row.queues} /> },
          {
            name: 'Slots in use',
            sort: (row) => row.taskInstances.length,
            cell: (row) => <Meter used={row.taskInstances.length} of={row.slots} />,
          },
          {
            name: 'Running',
            cell: (row) => (
              <span className="line">
                {row.taskInstances.slice(0, 3).map((one) => (
                  <Link key={one.id} className="tag" href={paths.task(one.id)}>
                    {instanceName(one)}
                  </Link>
                ))}
                {row.taskInstances.length > 3 && `+${row.taskInstances.length - 3}`}
              </span>
            ),
          },
          { name: 'Last seen', sort: (row) => row.seenAt, cell: (row) => <Ago at={row.seenAt} /> },
        ]}
      />
    </>
  );
}
