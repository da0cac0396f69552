import { ArrowLeft } from 'lucide-react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { nodeOf, request } from '@/api/client';
import { InstancesOfDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { TaskActions } from '@/features/actions/Changes';
import { TASK_STATES } from '@/lib/states';
import { oneOf, paths, setParams, useParams, withParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import type { Closable } from '@/ui/Dialog';
import { Filter } from '@/ui/Form';
import { PAGE, Pager } from '@/ui/List';
import { Empty, Loaded } from '@/ui/Loaded';
import { Scroll, Side } from '@/ui/Page';
import { Mark } from '@/ui/State';
import { Table } from '@/ui/Table';
import { Time } from '@/ui/Time';
import { Doc } from '@/ui/Value';
import { instanceBulk, instanceColumns } from './columns';
import { InstanceBody, InstanceButtons, InstanceTabs } from './Instance';
import { useInstance } from './useInstance';

/** A task or a group in one run. A mapped task lists its items until one is chosen. */
export default function TaskSide({ runId, task, onClose }: Closable & { runId: string; task: string }) {
  const { index, page, state: asked } = useParams();
  const state = index === undefined ? oneOf(asked, TASK_STATES) : undefined;
  const search = useSearch();
  const from = Number(index ?? page ?? -1);
  const query = useLive(
    ['instances of', runId, task, from, state],
    async (signal) => nodeOf((await request(InstancesOfDocument, { run: runId, task, from, state }, signal)).node, 'DagRun'),
    { refreshOn: (event) => event.runId === runId && (event.taskName === task || event.kind === 'RUN_CHANGE'), keepPrevious: true },
  );
  const run = query.data;
  const instances = run?.instancesOf ?? [];
  const one =
    index === undefined
      ? instances.find(({ mapIndex }) => mapIndex < 0 && instances.length === 1)
      : instances.find(({ mapIndex }) => mapIndex === from);
  if (one) return <InstanceSide id={one.id} title={instanceName(one)} onClose={onClose} />;
  const group = run?.version.groups.find(({ name }) => name === task);
  return (
    <Side
      title={task}
      onClose={onClose}
      actions={
        run && (
          <>
            {/* These act on every item, so they are not offered beside a list of only some. */}
            {run.dag.canOperate && !state && (group || instances.length > 0) && (
              <TaskActions what={task} targets={[{ run: runId, tasks: [task] }]} />
            )}
            {!group && (state || instances.length > 0) && <Filter label="State" param="state" options={TASK_STATES} />}
          </>
        )
      }
    >
      <Loaded query={query}>
        {(loaded) =>
          group ? (
            <Scroll className="scroll pad">
              {group.docMd ? (
                <Doc text={group.docMd} />
              ) : (
                <Empty title="A group of tasks">Actions here apply to all its tasks in this run.</Empty>
              )}
            </Scroll>
          ) : (
            <Scroll>
              <Table
                label="Items"
                rows={instances.slice(0, PAGE)}
                rowKey={(row) => row.id}
                empty={state ? 'No item is in that state' : 'This run does not have this task'}
                bulk={instanceBulk(() => loaded)}
                columns={instanceColumns((row) => withParams(search, { index: row.mapIndex })).filter(({ name }) => name !== 'Started')}
              />
              <Pager next={instances[PAGE]?.mapIndex.toString()} />
            </Scroll>
          )
        }
      </Loaded>
    </Side>
  );
}

function InstanceSide({ id, title, onClose }: Closable & { id: string; title: string }) {
  const query = useInstance(id);
  const instance = query.data;
  return (
    <Side
      title={title}
      onClose={onClose}
      tabs={instance && <InstanceTabs instance={instance} />}
      lead={
        instance && (
          <>
            {instance.mapIndex >= 0 && (
              <button className="button icon" aria-label="All items" onClick={() => setParams({ index: null, try: null })}>
                <ArrowLeft />
              </button>
            )}
            <Mark state={instance.state} />
          </>
        )
      }
      actions={
        instance && (
          <>
            <InstanceButtons instance={instance} />
            <span className="stretch quiet">
              <Time at={instance.run.logicalDate} zone={instance.run.dag.timezone} />
            </span>
            <Link href={paths.task(id)}>Full page</Link>
          </>
        )
      }
    >
      <Loaded query={query}>{(loaded) => <InstanceBody instance={loaded} />}</Loaded>
    </Side>
  );
}
