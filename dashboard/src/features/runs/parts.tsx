import { StickyNote } from 'lucide-react';
import { Link } from 'wouter';
import { nodeOf, nodesOf, request } from '@/api/client';
import { RunDocument, SetNoteDocument, type RunFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { RunActions } from '@/features/actions/Changes';
import { runEnded, TASK_STATES } from '@/lib/states';
import { paths } from '@/lib/url';
import { Capped } from '@/ui/Capped';
import { CopyButton } from '@/ui/CopyButton';
import { FormDialog, Opener } from '@/ui/Dialog';
import { Field } from '@/ui/Form';
import { DatasetLink } from '@/ui/links';
import { Facts } from '@/ui/Page';
import { KindTag, StateLabel, stateOf } from '@/ui/State';
import { Ago, Duration, Interval, Sentence, Time, Words } from '@/ui/Time';
import { membersOf, Value } from '@/ui/Value';

export const useRun = (id: string) =>
  useLive(['run', id], async (signal): Promise<RunFragment> => nodeOf((await request(RunDocument, { id }, signal)).node, 'DagRun'), {
    refreshOn: ({ runId }) => runId === id,
  });

export function RunButtons({ run }: { run: RunFragment }) {
  if (!run.dag.canOperate) return null;
  const targets = [{ run: run.id }];
  return (
    <>
      {run.kind !== 'TRACKED' && (
        <RunActions what={`this run of ${run.dag.name}`} targets={targets} unfinished={runEnded(run.state) ? [] : targets} />
      )}
      <Opener label="Note" icon={StickyNote}>
        {(close) => (
          <FormDialog
            title="Note on this run"
            confirm="Save"
            onClose={close}
            submit={async (form) => void (await request(SetNoteDocument, { run: run.id, note: form.text('note') }))}
          >
            <Field label="Note">
              <textarea name="note" rows={5} defaultValue={run.note} />
            </Field>
          </FormDialog>
        )}
      </Opener>
    </>
  );
}

export function RunFacts({ run }: { run: RunFragment }) {
  const counts = run.taskCounts.toSorted((a, b) => TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state));
  const [updates, misses] = [nodesOf(run.updates).filter((update) => !update.withdrawnAt), nodesOf(run.slaMisses)];
  return (
    <Facts
      of={{
        State: <StateLabel state={stateOf(run)} />,
        [run.canceled ? 'Reason' : 'Error']: run.error && (
          <span className={run.canceled ? undefined : 'bad'}>
            <Words text={run.error} zone={run.dag.timezone} />
          </span>
        ),
        Note: run.note,
        Tasks: counts.length > 0 && (
          <ul className="row legend">
            {counts.map(({ state, count }) => (
              <li key={state} className="line">
                <StateLabel state={state} />
                <b>{count}</b>
              </li>
            ))}
          </ul>
        ),
        Name: (
          <span className="row" title={run.name}>
            <Words text={run.name} zone={run.dag.timezone} />
            <CopyButton label="Copy its name" text={run.name} />
          </span>
        ),
        'Made by': (
          <span className="line">
            <KindTag kind={run.kind} />
            {run.createdBy}
          </span>
        ),
        'Data interval': <Interval start={run.dataIntervalStart} end={run.dataIntervalEnd} zone={run.dag.timezone} />,
        Started: run.startedAt && <Time at={run.startedAt} />,
        Duration: run.startedAt && <Duration of={run} />,
        'Expected end': !run.endedAt && run.expectedEnd && (
          <>
            <Time at={run.expectedEnd} /> (<Ago at={run.expectedEnd} />)
          </>
        ),
        Cleared: run.clearedAt && <Time at={run.clearedAt} />,
        Version: <Link href={paths.dag(run.dag.name, 'code', { version: run.version.version })}>Version {run.version.version}</Link>,
        Wrote: updates.length > 0 && (
          <Capped of={updates} first={10} total={updates.length + run.updates.totalCount - nodesOf(run.updates).length}>
            {({ id, dataset }) => (
              <li key={id}>
                <DatasetLink uri={dataset.uri} />
              </li>
            )}
          </Capped>
        ),
        Missed: misses.length > 0 && (
          <Capped of={misses} first={5} total={run.slaMisses.totalCount} className="bad">
            {({ id, sentence }) => (
              <li key={id}>
                <Sentence parts={sentence} zone={run.dag.timezone} />
              </li>
            )}
          </Capped>
        ),
        Conf: membersOf(run.conf).length > 0 && <Value of={run.conf} />,
      }}
    />
  );
}
