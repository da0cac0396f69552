import dagre from '@dagrejs/dagre';
import { hull, labelSize, middle, type Layout, type Placement, type Point, type Shape, type Size } from './geometry';
import { placeInLayers } from './layers';

/** These exchange the axes, or leave them be. A graph is always placed along x, and turned if it is to run downwards. */
const turnPoint = ({ x, y }: Point, down: boolean) => (down ? { x: y, y: x } : { x, y });
const turnSize = ({ width, height }: Size, down: boolean) => (down ? { width: height, height: width } : { width, height });

/** Places a graph with few crossings, and routes its edges round the nodes. */
function placeWithDagre({ nodes, edges }: Shape, down: boolean): Placement {
  const compound = nodes.some((node) => node.parent);
  const graph = new dagre.graphlib.Graph({ compound, multigraph: true });
  // dagre puts ranks for the frames' borders between those of the nodes, which widens every gap.
  const ranksep = (down ? 36 : 60) * (compound ? 0.55 : 1);
  graph.setGraph({ rankdir: 'LR', nodesep: 20, ranksep, edgesep: 18 });
  // dagre keeps names in plain objects, where one such as "constructor" is already taken.
  const keys = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  const key = (id: string) => keys.get(id) ?? '';
  for (const { id, width, height, parent } of nodes) {
    graph.setNode(key(id), width && height ? turnSize({ width, height }, down) : {});
    if (parent) graph.setParent(key(id), key(parent));
  }
  edges.forEach(({ from, to, label }, index) =>
    graph.setEdge(key(from), key(to), label ? { ...turnSize(labelSize(label), down), labelpos: 'c' } : {}, `e${index}`),
  );
  dagre.layout(graph);
  return {
    boxes: nodes.map(({ id }) => {
      const { x, y, width, height } = graph.node(key(id));
      return { x: x - width / 2, y: y - height / 2, width, height };
    }),
    routes: edges.map(({ from, to, label }, index) => {
      const { points, x = 0, y = 0 } = graph.edge(key(from), key(to), `e${index}`);
      return { through: points.length > 3 || label ? points.slice(1, -1) : [], labelAt: { x, y } };
    }),
  };
}

/** The straight piece that carries an arrowhead, and the room that a bend needs. */
const TIP = 6;
const BEND = 26;

/** Joins each edge to the sides of its nodes. */
function finish({ nodes, edges }: Shape, { boxes, routes }: Placement, down: boolean): Layout {
  const boxOf = new Map(nodes.map(({ id }, index) => [id, boxes[index]!]));
  return {
    down,
    nodes: nodes.map(({ id, width }, index) => ({
      id,
      ...turnPoint(boxes[index]!, down),
      ...turnSize(boxes[index]!, down),
      frame: !width,
    })),
    edges: edges.map((edge, index) => {
      const [from, to] = [boxOf.get(edge.from)!, boxOf.get(edge.to)!];
      const { through, labelAt } = routes[index]!;
      const side = Math.sign(middle(to).x - middle(from).x); // an edge that closes a loop runs backwards
      const start = { ...middle(from), x: middle(from).x + (side * from.width) / 2 };
      const end = { ...middle(to), x: middle(to).x - (side * to.width) / 2 };
      const clear = ({ x }: Point) => Math.min(Math.abs(x - start.x), Math.abs(x - end.x)) > BEND;
      const points = [start, ...(through.length > 1 ? through.filter(clear) : through), { ...end, x: end.x - side * TIP }, end];
      return { ...edge, points: points.map((point) => turnPoint(point, down)), labelAt: turnPoint(labelAt, down) };
    }),
  };
}

/** The zoom at which a layout fits a usual window, up to its natural size. */
function zoomOf({ nodes }: Layout) {
  const { width, height } = hull(nodes);
  return Math.min(1, 1200 / width, 720 / height);
}

/** dagre's time grows much faster than the nodes, the edges and the layers that those skip, so it gets no more than this many. */
const DAGRE_BUDGET = 400;

/** Lays a graph out from left to right; or downwards, if it is small but so long that this reads much better. */
export function layOut({ nodes, edges }: Shape): Layout {
  const known = new Set(nodes.map(({ id }) => id));
  const shape = { nodes, edges: edges.filter(({ from, to }) => from !== to && known.has(from) && known.has(to)) };
  const quick = placeInLayers(shape);
  if (nodes.length + shape.edges.length + quick.passed > DAGRE_BUDGET) return finish(shape, quick, false);
  const across = finish(shape, placeWithDagre(shape, false), false);
  if (zoomOf(across) > 0.7) return across;
  const down = finish(shape, placeWithDagre(shape, true), true);
  return zoomOf(down) > 1.25 * zoomOf(across) ? down : across;
}
