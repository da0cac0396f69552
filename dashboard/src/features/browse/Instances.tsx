import { request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { BrowseInstancesDocument, SortedInstancesDocument, type BrowsedInstanceFragment, type RunSort } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { instanceBulk, instanceColumns } from '@/features/tasks/columns';
import { TASK_STATES } from '@/lib/states';
import { oneOf, useParams } from '@/lib/url';
import { Filter, SearchBox } from '@/ui/Form';
import { DagLink, RunLink } from '@/ui/links';
import { backwards, List } from '@/ui/List';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';
import { useSorting } from './order';

const ORDERS: Partial<Record<string, RunSort>> = { Task: 'NAME', State: 'STATE', Started: 'STARTED', Duration: 'DURATION' };

export function Instances() {
  const { dag, state, task, page } = useParams();
  const where = {
    hasRunWith: dag ? [{ hasDagWith: dagFilter(dag) }] : undefined,
    state: oneOf(state, TASK_STATES),
    taskNameContainsFold: task,
  };
  const sorting = useSorting();
  const read = async (signal: AbortSignal) =>
    sorting
      ? sorting.pageOf((await request(SortedInstancesDocument, { where, ...sorting.variables }, signal)).sortedTaskInstances)
      : backwards((await request(BrowseInstancesDocument, { where, before: page }, signal)).taskInstances);
  const query = useLive(['instances', where, page, sorting?.variables], read, {
    refreshOn: ofKind('TASK_STATE', 'RUN_STATE', 'RUN_CHANGE'),
    keepPrevious: true,
  });
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <SearchBox label="Task" param="task" />
        <Filter label="State" param="state" options={TASK_STATES} />
      </div>
      <List
        query={query}
        page={(data) => data}
        label="Task instances"
        rowKey={(row) => row.id}
        empty="No task instance matches"
        columns={[
          { name: 'DAG', orderBy: 'DAG', cell: (row) => <DagLink name={row.run.dag.name} /> },
          { name: 'Run', orderBy: 'LOGICAL_DATE', cell: (row) => <RunLink {...row.run} /> },
          ...instanceColumns().map((column) => ({ ...column, orderBy: ORDERS[column.name] })),
        ]}
        bulk={instanceBulk((row: BrowsedInstanceFragment) => row.run)}
      />
    </>
  );
}
