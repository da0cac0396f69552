import { hull, middle, overlap, type Box, type Layout, type Point, type Size } from './geometry';

/** Where the graph's origin is in its window, and its scale. */
export interface Viewport extends Point {
  zoom: number;
}

/** Up to this many nodes, all are in the page, for the Tab key and the browser's search. */
const FEW = 200;
/** A graph of more nodes cannot be zoomed out so far that all would have to be drawn. */
const MANY = 1500;
/** More edges than this in one window are a blur, so the longest are left out. */
const MAX_EDGES = 3000;

export const leastZoom = ({ nodes }: Layout) => (nodes.length > MANY ? 0.3 : 0.05);

export const centredOn = ({ x, y }: Point, { width, height }: Size, zoom: number): Viewport => ({
  x: width / 2 - x * zoom,
  y: height / 2 - y * zoom,
  zoom,
});

/** The part of the graph's plane that a window shows. */
export const areaOf = ({ x, y, zoom }: Viewport, { width, height }: Size): Box => ({
  x: -x / zoom,
  y: -y / zoom,
  width: width / zoom,
  height: height / zoom,
});

/** Shows the whole graph, if that takes no less than a zoom. If not, it shows a node, by default the first, at a size that can be read. */
export function overview(layout: Layout, window: Size, least: number, focus?: string): Viewport {
  const whole = hull(layout.nodes);
  const zoom = Math.min(1.15, (0.95 * window.width) / whole.width, (0.95 * window.height) / whole.height);
  if (zoom >= least) return centredOn(middle(whole), window, zoom);
  const node = layout.nodes.find(({ id }) => id === focus) ?? layout.nodes.find(({ frame }) => !frame) ?? whole;
  const readable = 0.7;
  const reach = areaOf({ x: 0, y: 0, zoom: readable / 0.95 }, window);
  const within = (at: number, start: number, length: number, seen: number) =>
    length < seen ? start + length / 2 : Math.min(Math.max(at, start + seen / 2), start + length - seen / 2);
  const { x, y } = middle(node);
  return centredOn(
    { x: within(x, whole.x, whole.width, reach.width), y: within(y, whole.y, whole.height, reach.height) },
    window,
    readable,
  );
}

const STEP = 400;

/** An area, grown to a coarse grid, so that most moves of the view leave it as it is. */
export function coarsely({ x, y, width, height }: Box): Box {
  const [left, top] = [Math.floor(x / STEP - 0.25) * STEP, Math.floor(y / STEP - 0.25) * STEP];
  const past = (end: number) => Math.ceil(end / STEP + 0.25) * STEP;
  return { x: left, y: top, width: past(x + width) - left, height: past(y + height) - top };
}

/** Returns a function that gives the nodes and edges to draw in an area. */
export function sightOf(layout: Layout): (area: Box) => Pick<Layout, 'nodes' | 'edges'> {
  if (layout.nodes.length <= FEW && layout.edges.length <= MAX_EDGES) return () => layout;
  const length = ({ width, height }: Box) => width + height;
  const spans = layout.edges.map((edge) => ({ edge, box: hull(edge.points) })).toSorted((a, b) => length(a.box) - length(b.box));
  return (area) => ({
    nodes: layout.nodes.filter((node) => overlap(node, area)),
    edges: spans
      .filter(({ box }) => overlap(box, area))
      .slice(0, MAX_EDGES)
      .map(({ edge }) => edge),
  });
}
