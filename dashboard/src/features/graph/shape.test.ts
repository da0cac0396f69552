import { expect, test } from 'vitest';
import { find, fold } from './shape';

const task = (name: string, group: string, ...upstream: string[]) => ({
  name,
  upstream,
  settings: { group, labels: [{ upstream: 'start', label: `to ${name}` }] },
});
const tasks = [task('start', ''), task('a', 'outer', 'start'), task('b', 'inner', 'start', 'a'), task('end', '', 'b')];
const groups = [
  { name: 'outer', parent: '' },
  { name: 'inner', parent: 'outer' },
];

test('open groups are frames, which come before their members', () => {
  const { vertices, edges } = fold(tasks, groups, new Set());
  expect([...vertices.values()].map(({ id, is, parent }) => `${parent}/${id} ${is}`)).toEqual([
    '/start task',
    '/outer frame',
    'outer/a task',
    'outer/inner frame',
    'inner/b task',
    '/end task',
  ]);
  expect(edges).toHaveLength(4);
});

test("a folded group takes over its members' edges, once each, and hides the groups inside it", () => {
  const { vertices, edges } = fold(tasks, groups, new Set(['outer', 'inner']));
  expect([...vertices.keys()]).toEqual(['start', 'outer', 'end']);
  expect(vertices.get('outer')?.tasks).toEqual(['a', 'b']);
  expect(edges).toEqual([
    { from: 'start', to: 'outer', label: 'to a' },
    { from: 'outer', to: 'end' },
  ]);
});

test('a search finds the closest name, or the folded group that hides it', () => {
  const { vertices } = fold(tasks, groups, new Set(['inner']));
  expect(['A', 'b', 'outer'].map((text) => find(vertices, text))).toEqual(['a', 'inner', undefined]);
});
