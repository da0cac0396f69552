import fc from 'fast-check';
import { expect, test } from 'vitest';
import { curve, hull, overlap, type Box, type Shape } from './geometry';
import { placeInLayers } from './layers';
import { layOut } from './layout';

const box = (id: string, parent?: string) => ({ id, parent, width: 100, height: 40 });
const boxes = (count: number) => Array.from({ length: count }, (_, id) => box(String(id)));
const chain = (length: number): Shape => ({
  nodes: boxes(length),
  edges: Array.from({ length }, (_, id) => ({ from: String(id), to: String(id + 1) })),
});
const pairs = fc.array(fc.tuple(fc.nat(9), fc.nat(9)), { maxLength: 20 });
const edgeOf = ([from, to]: [number, number]) => ({ from: String(from), to: String(to) });
const holds = (outer: Box, inner: Box) =>
  hull([outer, inner]).width <= outer.width + 1e-6 && hull([outer, inner]).height <= outer.height + 1e-6;

test.each([10, 500])('among %i nodes, edges run along the flow and no two nodes overlap', (count) => {
  fc.assert(
    fc.property(pairs, (some) => {
      const edges = some.filter(([a, b]) => a < b).map(edgeOf);
      const { nodes, down } = layOut({ nodes: boxes(count), edges });
      for (const { from, to } of edges)
        expect(nodes[Number(to)]![down ? 'y' : 'x'] - nodes[Number(from)]![down ? 'y' : 'x']).toBeGreaterThan(down ? 40 : 100);
      for (const a of nodes.slice(0, 20)) expect(nodes.filter((b) => overlap(a, b))).toEqual([a]);
    }),
    { numRuns: 30 },
  );
});

test('in layers, frames hold their members and siblings keep apart, whatever loops the edges make', () => {
  const homes = fc.array(fc.constantFrom(undefined, 'outer', 'inner', 'other'), { minLength: 7, maxLength: 7 });
  fc.assert(
    fc.property(pairs, homes, (some, parents) => {
      const members = ['outer', 'inner', 'other', ...parents].map((parent, id) => box(String(id), parent));
      const nodes: Shape['nodes'] = [{ id: 'outer' }, { id: 'inner', parent: 'outer' }, { id: 'other' }, ...members];
      const placed = placeInLayers({ nodes, edges: some.filter(([a, b]) => a !== b).map(edgeOf) }).boxes;
      for (const [index, { parent }] of nodes.entries()) {
        const own = placed[index]!;
        if (parent) expect(holds(placed[nodes.findIndex(({ id }) => id === parent)]!, own)).toBe(true);
        expect(placed.filter((other, at) => nodes[at]!.parent === parent && overlap(own, other))).toEqual([own]);
      }
    }),
  );
});

test('a large tree has no crossings', () => {
  const edges = Array.from({ length: 999 }, (_, index) => edgeOf([index >> 2, index + 1]));
  const lines = layOut({ nodes: boxes(1000).toReversed(), edges }).edges.map(({ points }) => ({ start: points[0]!, end: points.at(-1)! }));
  const crossed = lines.filter((a) => lines.some((b) => a.start.x === b.start.x && a.start.y < b.start.y && a.end.y > b.end.y));
  expect(crossed).toEqual([]);
});

test('in a long chain, an edge that skips nodes goes round them', () => {
  const { nodes, edges } = layOut({ nodes: boxes(20_000), edges: [edgeOf([0, 5]), ...chain(20_000).edges] });
  expect(nodes.slice(1, 5).filter((node) => overlap(node, hull(edges[0]!.points.slice(1, 3))))).toEqual([]);
  expect(edges[0]!.points).toHaveLength(5);
});

test('a frame holds its members, whatever they are called', () => {
  const { nodes, edges } = layOut({
    nodes: [{ id: 'group' }, box('constructor', 'group'), box('__proto__', 'group')],
    edges: [
      { from: 'constructor', to: '__proto__' },
      { from: 'constructor', to: 'missing' },
    ],
  });
  const [frame, ...members] = nodes;
  expect(members.map((member) => holds(frame!, member))).toEqual([true, true]);
  expect(edges.map(({ points }) => /^M[\d.,]+(C[\d., ]+)+$/.test(curve(points, false)))).toEqual([true]);
});

test('a loop is laid out too', () => {
  const { edges } = layOut({ nodes: boxes(2), edges: [edgeOf([0, 1]), edgeOf([1, 0])] });
  expect(edges.map(({ points }) => curve(points, false).includes('NaN'))).toEqual([false, false]);
});

test('a long chain runs downwards, and a short one across', () => {
  expect(new Set(layOut(chain(4)).nodes.map(({ y }) => y)).size).toBe(1);
  expect(new Set(layOut(chain(14)).nodes.map(({ x }) => x)).size).toBe(1);
});
