import { Link } from 'wouter';
import type { InstanceRowFragment } from '@/api/generated';
import { TaskActions } from '@/features/actions/Changes';
import { targetsOf } from '@/features/actions/targets';
import { paths } from '@/lib/url';
import { instanceName, plural } from '@/lib/words';
import { StateLabel } from '@/ui/State';
import type { Column } from '@/ui/Table';
import { Duration, Time } from '@/ui/Time';

/** The columns of any table of task instances. A name leads to the instance's log. */
export const instanceColumns = (href = (row: InstanceRowFragment) => paths.task(row.id)): Column<InstanceRowFragment>[] => [
  {
    name: 'Task',
    cell: (row) => (
      <Link href={href(row)} title={row.error}>
        {instanceName(row)}
      </Link>
    ),
  },
  { name: 'State', cell: (row) => <StateLabel state={row.state} /> },
  { name: 'Try', cell: (row) => row.tryNumber || null },
  { name: 'Started', cell: (row) => <Time at={row.startedAt} /> },
  { name: 'Duration', cell: (row) => <Duration of={row} /> },
];

export const instanceBulk = <Row extends InstanceRowFragment>(runOf: (row: Row) => { id: string; dag: { canOperate: boolean } }) => ({
  allowed: (row: Row) => runOf(row).dag.canOperate,
  actions: (rows: Row[], untick: (done: Row[]) => void) => (
    <TaskActions
      what={plural(rows.length, 'task instance')}
      targets={targetsOf(rows.map((row) => ({ ...row, runId: runOf(row).id })))}
      onDone={({ run, tasks }) => untick(rows.filter((row) => runOf(row).id === run && tasks?.includes(row.taskName)))}
    />
  ),
});
