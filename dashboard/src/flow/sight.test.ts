import fc from 'fast-check';
import { expect, test } from 'vitest';
import { overlap } from './geometry';
import { layOut } from './layout';
import { areaOf, coarsely, overview, sightOf } from './sight';

const WINDOW = { width: 1200, height: 700 };
const fan = (count: number) => {
  const nodes = Array.from({ length: count }, (_, id) => ({ id: String(id), width: 100, height: 40 }));
  return layOut({ nodes, edges: nodes.map(({ id }) => ({ from: '0', to: id })) });
};

test('a small graph opens whole', () => {
  const layout = fan(20);
  const area = areaOf(overview(layout, WINDOW, 0.35, '7'), WINDOW);
  expect(layout.nodes.filter((node) => !overlap(node, area))).toEqual([]);
});

test('a large graph opens on its focus, and draws all that is in sight and little else', () => {
  const layout = fan(5000);
  const sight = sightOf(layout);
  fc.assert(
    fc.property(fc.nat(4999), (focus) => {
      const area = areaOf(overview(layout, WINDOW, 0.35, String(focus)), WINDOW);
      const inSight = layout.nodes.filter((node) => overlap(node, area));
      const drawn = sight(coarsely(area)).nodes;
      expect(inSight).toContain(layout.nodes[focus]);
      expect(drawn).toEqual(expect.arrayContaining(inSight));
      expect(drawn.length).toBeLessThan(50);
    }),
    { numRuns: 20 },
  );
});
