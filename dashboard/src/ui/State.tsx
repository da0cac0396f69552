import { Database, Eye, History, Play, Zap, type LucideIcon } from 'lucide-react';
import type { JobRunState, RunKind, RunState, TaskState } from '@/api/generated';
import { sentence } from '@/lib/words';

export type State = TaskState | RunState | JobRunState | 'CANCELED';

/** To the API a canceled run has failed. A reader must be able to tell the two apart. */
export const stateOf = (run: { state: RunState; canceled: boolean }): State => (run.canceled ? 'CANCELED' : run.state);

export const stateName = (state: State) => (state === 'NONE' ? 'Not started' : sentence(state));

export function Mark({ state }: { state: State }) {
  return <i className="mark" data-state={state} role="img" aria-label={stateName(state)} title={stateName(state)} />;
}

export function StateLabel({ state }: { state: State }) {
  return (
    <span className="line">
      <i className="mark" data-state={state} />
      {stateName(state)}
    </span>
  );
}

export function Legend({ states }: { states: readonly State[] }) {
  return (
    <ul className="row small quiet legend states" aria-label="Legend">
      {states.map((state) => (
        <li key={state}>
          <StateLabel state={state} />
        </li>
      ))}
    </ul>
  );
}

const KIND_ICONS: Partial<Record<RunKind, LucideIcon>> = {
  MANUAL: Play,
  DATASET: Database,
  BACKFILL: History,
  TRIGGERED: Zap,
  TRACKED: Eye,
};

/** What made a run. A scheduled run, being the usual kind, has no icon. */
export function KindIcon({ kind }: { kind: RunKind }) {
  const Icon = KIND_ICONS[kind];
  return Icon ? <Icon /> : null;
}

export const KindTag = ({ kind }: { kind: RunKind }) => (
  <span className="tag">
    <KindIcon kind={kind} />
    {sentence(kind)}
  </span>
);

export function Meter({ used, of }: { used: number; of: number }) {
  return (
    <span className="line">
      <span className="meter">
        <i style={{ width: `${of ? Math.min(used / of, 1) * 100 : 0}%` }} />
      </span>
      <span>
        {used} of {of}
      </span>
    </span>
  );
}
