import { ofKind } from '@/api/feed';
import { BrowseInstancesDocument, type InstanceRowFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { instanceBulk, instanceColumns } from '@/features/tasks/columns';
import { TASK_STATES } from '@/lib/states';
import { oneOf, useParams } from '@/lib/url';
import { Filter, SearchBox } from '@/ui/Form';
import { DagLink, RunLink } from '@/ui/links';
import { backwards, List } from '@/ui/List';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';

type Instance = InstanceRowFragment & { run: { id: string; logicalDate: string; dag: { name: string; canOperate: boolean } } };

export function Instances() {
  const { dag, state, task, page } = useParams();
  const where = {
    hasRunWith: dag ? [{ hasDagWith: dagFilter(dag) }] : undefined,
    state: oneOf(state, TASK_STATES),
    taskNameContainsFold: task,
  };
  const query = useApi(
    BrowseInstancesDocument,
    { where, before: page },
    { refreshOn: ofKind('TASK_STATE', 'RUN_STATE', 'RUN_CHANGE'), keepPrevious: true },
  );
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <SearchBox label="Task" param="task" />
        <Filter label="State" param="state" options={TASK_STATES} />
      </div>
      <List
        query={query}
        page={({ taskInstances }) => backwards(taskInstances)}
        label="Task instances"
        rowKey={(row) => row.id}
        empty="No task instance matches"
        columns={[
          { name: 'DAG', cell: (row) => <DagLink name={row.run.dag.name} /> },
          { name: 'Run', cell: (row) => <RunLink {...row.run} /> },
          ...instanceColumns(),
        ]}
        bulk={instanceBulk((row: Instance) => row.run)}
      />
    </>
  );
}
