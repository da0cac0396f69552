import { CalendarClock, History, Play, Trash2, User, Waypoints } from 'lucide-react';
import { type ComponentType } from 'react';
import { Link, useParams as useRoute } from 'wouter';
import { found, nodesOf, request } from '@/api/client';
import { DagDocument, DeleteDagDocument, type DagFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { useMe } from '@/app/session';
import { BackfillDialog } from '@/features/actions/BackfillDialog';
import { PauseSwitch } from '@/features/actions/PauseSwitch';
import { TriggerDialog } from '@/features/actions/TriggerDialog';
import { DaysOff } from '@/features/calendar/DaysOff';
import GridView from '@/features/grid/GridView';
import { FieldError } from '@/lib/fields';
import { navigate } from '@/lib/root';
import { oneOf, paths, useParams, withParams } from '@/lib/url';
import { FormDialog, Opener, type Closable } from '@/ui/Dialog';
import { Field } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Page, Scroll, Tabs } from '@/ui/Page';
import { Ago } from '@/ui/Time';
import { notify } from '@/ui/Toast';
import { onDemand } from '@/ui/onDemand';

const VIEWS = {
  grid: GridView,
  graph: onDemand(() => import('@/features/graph/GraphView')),
  gantt: onDemand(() => import('@/features/gantt/GanttView')),
  calendar: onDemand(() => import('@/features/calendar/CalendarView')),
  durations: onDemand(() => import('@/features/durations/DurationsView')),
  code: onDemand(() => import('@/features/code/CodeView')),
  docs: onDemand(() => import('./DocsView')),
  backfills: onDemand(() => import('./BackfillsView')),
} satisfies Record<string, ComponentType<{ dag: DagFragment }>>;

const VIEW_IDS = Object.keys(VIEWS) as (keyof typeof VIEWS)[];

export default function DagPage() {
  const { name = '', view: asked } = useRoute();
  const { run, task } = useParams();
  const view = oneOf(asked, VIEW_IDS) ?? 'grid';
  const View = VIEWS[view];
  const read = async (signal: AbortSignal) => {
    const { dag, renamedDag } = await request(DagDocument, { name }, signal);
    if (renamedDag) navigate(paths.dag(renamedDag.name, asked, { run, task }), { replace: true });
    return found(dag, 'DAG');
  };
  const query = useLive(['dag', name], read, {
    refreshOn: ({ kind, state, dagName }) =>
      kind === 'DATASET_UPDATE' || state === 'FILE' || (dagName === name && (kind === 'DAG_CHANGE' || kind === 'RUN_STATE')),
    // Only a viewer of all DAGs is told when a file is refused.
    every: useMe().canViewAll ? undefined : 5000,
  });
  const dag = query.data;
  return (
    <Page
      title={name}
      lead={dag && <PauseSwitch dag={dag} />}
      badges={dag && <Badges dag={dag} />}
      about={dag ? <About dag={dag} /> : '\u00a0'}
      actions={dag && <Actions dag={dag} />}
      tabs={<Tabs label="Views" ids={VIEW_IDS} current={view} href={(id) => paths.dag(name, id === 'grid' ? '' : id, { run, task })} />}
    >
      {dag && <RefusedFile dag={dag} />}
      <Loaded query={query}>{(loaded) => <View key={name} dag={loaded} />}</Loaded>
    </Page>
  );
}

function RefusedFile({ dag: { file, version, fileError } }: { dag: DagFragment }) {
  if (!fileError) return null;
  return (
    <section className="refused-file" aria-label="Refused file">
      <p className="wrap">
        <b>
          Its file was refused <Ago at={fileError.since} />, so it keeps version {version}.
        </b>{' '}
        <code>{file}</code>
      </p>
      <Scroll>
        <pre>{fileError.message}</pre>
      </Scroll>
    </section>
  );
}

function Badges({ dag }: { dag: DagFragment }) {
  return (
    <>
      {dag.paused && <span className="tag warn">Paused</span>}
      {!dag.active && <span className="tag bad">Its file was removed</span>}
      {dag.currentVersion.trackOnly && <span className="tag">Runs elsewhere</span>}
      {dag.tags.map((tag) => (
        <Link key={tag} className="tag" href={`/dags${withParams('', { tag })}`}>
          {tag}
        </Link>
      ))}
    </>
  );
}

function About({ dag }: { dag: DagFragment }) {
  return (
    <>
      {dag.description && <span>{dag.description}</span>}
      {dag.formerNames.length > 0 && <span>Formerly {dag.formerNames.join(', ')}</span>}
      {dag.owner && (
        <span className="line">
          <User aria-label="Owner" />
          {dag.owner}
        </span>
      )}
      <span className="line">
        <CalendarClock aria-label="Schedule" />
        {dag.schedule ? (
          <>
            <code>{dag.schedule}</code>
            {dag.timezone}
          </>
        ) : nodesOf(dag.dependencies).some(({ kind }) => kind === 'DATASET') ? (
          'On datasets'
        ) : (
          'When triggered'
        )}
        <DaysOff version={dag.currentVersion} />
        {dag.nextInterval && !dag.paused && (
          <span>
            · next <Ago at={dag.nextInterval.end} />
          </span>
        )}
      </span>
    </>
  );
}

function Actions({ dag }: { dag: DagFragment }) {
  const runnable = dag.canOperate && dag.active && !dag.currentVersion.trackOnly;
  return (
    <>
      {dag.canAuthor && (
        <Opener label="Delete this DAG" icon={Trash2} look="icon">
          {(close) => <DeleteDialog dag={dag} onClose={close} />}
        </Opener>
      )}
      <Link className="button" href={paths.lineage({ dag: dag.name })}>
        <Waypoints />
        Lineage
      </Link>
      {runnable && dag.schedule && (
        <Opener label="Backfill" icon={History}>
          {(close) => <BackfillDialog dag={dag.name} zone={dag.timezone} onClose={close} />}
        </Opener>
      )}
      {runnable && (
        <Opener label="Trigger" icon={Play} look="primary">
          {(close) => <TriggerDialog dag={dag.name} onClose={close} />}
        </Opener>
      )}
    </>
  );
}

function DeleteDialog({ dag: { name, synced, active, file }, onClose }: Closable & { dag: DagFragment }) {
  const followed = synced && active;
  return (
    <FormDialog
      title={`Delete ${name}`}
      confirm="Delete"
      danger
      disabled={followed}
      onClose={onClose}
      submit={async (form) => {
        if (form.text('name') !== name) throw new FieldError({ name: `Type ${name} to confirm.` });
        const { deleteDag } = await request(DeleteDagDocument, { dag: name });
        notify([`Deleted ${name}.`, ...deleteDag.map(({ message }) => message)].join(' '));
        navigate('/dags');
      }}
    >
      {followed ? (
        <p className="wrap">
          It cannot be deleted while it is in the file <code>{file}</code>. Remove it from there first: it then stops, and keeps its runs
          and logs until you delete it here.
        </p>
      ) : (
        <>
          <p>This stops its tasks and deletes all its runs and logs. It cannot be undone.</p>
          <Field label="Type its name to confirm">
            <input name="name" autoComplete="off" required />
          </Field>
        </>
      )}
    </FormDialog>
  );
}
