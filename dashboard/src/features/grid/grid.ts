import type { Change } from '@/api/feed';
import type { TaskState } from '@/api/generated';
import { LETTERS, STATE_OF, summarize } from '@/lib/states';
import { shortName } from '@/lib/words';

export interface Row {
  task: string;
  group: string;
  mapped: boolean;
  states: string;
}

export interface Cells {
  runs: { id: string }[];
  rows: Row[];
  /** The names of the tasks that are mapped. */
  mapped: ReadonlySet<string>;
}

export const withMapped = <Grid extends { rows: Row[] }>(grid: Grid) => ({
  ...grid,
  mapped: new Set(grid.rows.filter((row) => row.mapped).map((row) => row.task)),
});

/** Writes task events into their cells. Rows that do not change keep their identity, and so are not drawn again. */
export function applyEvents<Grid extends Cells>(grid: Grid, events: Change[]): Grid {
  const columns = new Map(grid.runs.map(({ id }, index) => [id, index]));
  const byTask = Map.groupBy(
    events.filter(({ kind, runId }) => kind === 'TASK_STATE' && columns.has(runId ?? '')),
    ({ taskName }) => taskName,
  );
  if (!byTask.size) return grid;
  const rows = grid.rows.map((row) => {
    const changes = byTask.get(row.task);
    if (!changes || row.mapped) return row;
    const letters = [...row.states];
    for (const { runId, state, mapIndex } of changes)
      if ((mapIndex ?? -1) < 0) letters[columns.get(runId ?? '')!] = LETTERS[state as TaskState];
    return { ...row, states: letters.join('') };
  });
  return { ...grid, rows };
}

/** Whether an event of the grid's DAG changes more than applyEvents can know: the runs, the tasks, or one item of many. */
export function outdates(grid: Cells | undefined, { kind, state, runId, taskName, mapIndex }: Change): boolean {
  const shown = grid?.runs.some(({ id }) => id === runId) ?? true;
  if (kind === 'TASK_STATE') return shown && ((mapIndex ?? -1) >= 0 || !!grid?.mapped.has(taskName ?? ''));
  if (kind === 'RUN_STATE') return !grid || !shown;
  return kind === 'DAG_CHANGE' || (kind === 'RUN_CHANGE' && shown && state !== 'NOTED');
}

/** A line of the grid: a task, or a group that sums up its members. */
export interface Line {
  name: string;
  label: string;
  depth: number;
  states: string;
  mapped?: boolean;
  /** Set for groups alone. */
  open?: boolean;
}

/** Arranges tasks under their groups, each group where its first task comes, and leaves out the members of those that are folded. */
export function linesOf(rows: Row[], groups: { name: string; parent: string }[], folded: ReadonlySet<string>): Line[] {
  const parents = new Map(groups.map(({ name, parent }) => [name, parent]));
  const members = new Map<string, (Row | string)[]>([['', []]]);
  const membersOf = (group: string): (Row | string)[] => {
    if (!members.has(group)) {
      members.set(group, []);
      membersOf(parents.get(group) ?? '').push(group);
    }
    return members.get(group)!;
  };
  for (const row of rows) membersOf(row.group).push(row);

  const linesIn = (group: string, depth: number): Line[] =>
    membersOf(group).flatMap((member) => {
      if (typeof member !== 'string')
        return { name: member.task, label: shortName(member.task, group), depth, states: member.states, mapped: member.mapped };
      const inside = linesIn(member, depth + 1);
      const states = [...inside[0]!.states].map((_, column) => {
        const state = summarize(inside.map((line) => STATE_OF.get(line.states.charAt(column))));
        return state ? LETTERS[state] : '.';
      });
      const open = !folded.has(member);
      return [{ name: member, label: shortName(member, group), depth, states: states.join(''), open }, ...(open ? inside : [])];
    });
  return linesIn('', 0);
}

/** The states that a grid shows, of tasks and of runs. */
export function statesIn<State>(rows: Row[], ofRuns: State[]) {
  const ofTasks = [...STATE_OF].filter(([letter]) => rows.some((row) => row.states.includes(letter))).map(([, state]) => state);
  return [...new Set([...ofTasks, ...ofRuns])];
}
