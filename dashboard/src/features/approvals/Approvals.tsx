import { Link } from 'wouter';
import { type Change } from '@/api/feed';
import { ApprovalsDocument, type AskingFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { DagBox } from '@/features/browse/DagBox';
import { paths, useParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { DagLink, RunLink } from '@/ui/links';
import { keyset, List, PAGE } from '@/ui/List';
import { Card } from '@/ui/Page';
import { Ago } from '@/ui/Time';
import { AnswerButtons, Question } from './Answer';

const ON_HOME = 5;

/** A wait also ends with no answer: by a timeout, a clear, a mark or a deletion. */
const changesList = ({ kind, state }: Change) =>
  kind === 'APPROVAL' || kind === 'RUN_CHANGE' || kind === 'DAG_CHANGE' || (kind === 'TASK_STATE' && state === 'FAILED');

const useApprovals = (first: number, dag?: string, after?: string) =>
  useApi(ApprovalsDocument, { first, dag, after }, { refreshOn: changesList, keepPrevious: true, every: 60_000 });

const TaskLink = ({ task }: { task: AskingFragment }) => <Link href={paths.task(task.id)}>{instanceName(task)}</Link>;

/** The list of all that wait for the caller's answer. */
export function Approvals() {
  const { dag, page } = useParams();
  return (
    <>
      <div className="toolbar">
        <DagBox />
      </div>
      <List
        query={useApprovals(PAGE, dag, page)}
        page={({ approvals }) => keyset(approvals, (task) => task.id)}
        label="Approvals"
        rowKey={(task) => task.id}
        empty="Nothing waits for your approval"
        hint="A task with an approval is listed here while it waits, if you may operate its DAG."
        columns={[
          { name: 'DAG', cell: (task) => <DagLink name={task.run.dag.name} /> },
          { name: 'Run', cell: (task) => <RunLink {...task.run} /> },
          { name: 'Task', cell: (task) => <TaskLink task={task} /> },
          { name: 'Question', cell: (task) => <span className="wrap">{task.approval?.message.split('\n')[0]}</span> },
          { name: 'Asked', cell: ({ approval }) => approval && <Ago at={approval.askedAt} /> },
          { name: 'Times out', cell: ({ approval }) => approval?.until && <Ago at={approval.until} /> },
          { name: 'Actions', actions: true, cell: (task) => <AnswerButtons task={task} /> },
        ]}
      />
    </>
  );
}

/** The oldest of them, for the home page. */
export function ApprovalsCard() {
  const tasks = useApprovals(ON_HOME).data?.approvals ?? [];
  if (!tasks.length) return null;
  return (
    <Card title="Waiting for your approval" aside={<Link href="/browse/approvals">All approvals</Link>}>
      <ul className="items">
        {tasks.map((task) => (
          <li key={task.id} className="stack tight">
            <div className="row asking">
              <span className="stretch wrap">
                <DagLink name={task.run.dag.name} /> <TaskLink task={task} /> <RunLink {...task.run} />
              </span>
              <AnswerButtons task={task} />
            </div>
            <Question task={task} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
