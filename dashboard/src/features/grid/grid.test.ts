import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Change } from '@/api/feed';
import { TASK_STATES } from '@/lib/states';
import { applyEvents, linesOf, outdates, withMapped } from './grid';

const row = (task: string, group: string, states: string, mapped = false) => ({ task, group, states, mapped });
const event = (change: Partial<Change>): Change => ({
  cursor: '1',
  kind: 'TASK_STATE',
  dagName: 'd',
  runId: '1',
  taskName: 'a',
  state: 'FAILED',
  mapIndex: -1,
  taskInstanceId: null,
  ...change,
});
const grid = withMapped({ runs: [{ id: '1' }, { id: '2' }], rows: [row('a', '', 'SN'), row('b', '', 'SN'), row('m', '', 'SN', true)] });

test('an event changes its own cell, and no other row', () => {
  const { rows } = applyEvents(grid, [
    event({ runId: '2', state: 'RUNNING' }),
    event({ runId: '9' }),
    event({ taskName: 'm', mapIndex: 0 }),
  ]);
  expect(rows.map(({ states }) => states)).toEqual(['SR', 'SN', 'SN']);
  expect(rows[1]).toBe(grid.rows[1]);
});

test('replaying events that an answer already reflects ends in the same grid', () => {
  const change = fc
    .record({ runId: fc.constantFrom('1', '2'), taskName: fc.constantFrom('a', 'b'), state: fc.constantFrom(...TASK_STATES) })
    .map(event);
  fc.assert(
    fc.property(fc.array(change), fc.nat(10), (events, reflected) => {
      expect(applyEvents(applyEvents(grid, events.slice(0, reflected)), events)).toEqual(applyEvents(grid, events));
    }),
  );
});

test.each<[string, Partial<Change>, boolean]>([
  ['a plain task', {}, false],
  ['an item of a mapped task', { taskName: 'm', mapIndex: 3 }, true],
  ['a mapped task with no items', { taskName: 'm' }, true],
  ['a run that is shown', { kind: 'RUN_STATE' }, false],
  ['a new run', { kind: 'RUN_STATE', runId: '3' }, true],
  ['a clear', { kind: 'RUN_CHANGE', state: 'REVISED' }, true],
])('whether the grid is read again for %s', (_, change, again) => expect(outdates(grid, event(change))).toBe(again));

test('groups gather their members and show the state that most needs attention', () => {
  const rows = [row('g.h.x', 'g.h', 'SF.'), row('alone', '', 'SSS'), row('g.y', 'g', 'KR.')];
  const groups = [
    { name: 'g', parent: '' },
    { name: 'g.h', parent: 'g' },
  ];
  const shown = (...folded: string[]) =>
    linesOf(rows, groups, new Set(folded)).map(({ depth, label, states }) => `${depth} ${label} ${states}`);
  expect(shown()).toEqual(['0 g SF.', '1 h SF.', '2 x SF.', '1 y KR.', '0 alone SSS']);
  expect(shown('g.h')).toEqual(['0 g SF.', '1 h SF.', '1 y KR.', '0 alone SSS']);
  expect(shown('g')).toEqual(['0 g SF.', '0 alone SSS']);
});
