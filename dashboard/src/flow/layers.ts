import { hull, labelSize, middle, type Box, type Placement, type Shape } from './geometry';

const ROW_GAP = 20;
const LAYER_GAP = 70;
const FRAME_PADDING = 20;

/** A node or a frame among its siblings. An edge that leaves a frame counts as the frame's. */
interface Item extends Box {
  parent?: Item;
  depth: number;
  members: Item[];
  before: Item[];
  after: Item[];
  layer: number;
  /** The width of the longest label on an edge into it. */
  room: number;
}

const newItem = (parent?: Item, width = 0, height = 0): Item => ({
  x: 0,
  y: 0,
  width,
  height,
  parent,
  depth: parent ? parent.depth + 1 : 0,
  members: [],
  before: [],
  after: [],
  layer: -1,
  room: 0,
});

/** Puts each item in a later layer than those before it. A loop is cut at the first item that is left. */
function layersOf(items: Item[]): Item[][] {
  const waiting = new Map(items.map((item) => [item, item.before.length]));
  const place = (first: Item) => {
    const ready = [first];
    waiting.delete(first);
    for (const item of ready) {
      item.layer = item.before.reduce((last, one) => Math.max(last, one.layer), -1) + 1;
      for (const next of item.after) {
        const left = waiting.get(next);
        if (left === undefined) continue;
        if (left > 1) waiting.set(next, left - 1);
        else if (waiting.delete(next)) ready.push(next);
      }
    }
  };
  const sources = items.filter(({ before }) => !before.length);
  for (const item of [...sources, ...items]) if (waiting.has(item)) place(item);
  for (const source of sources)
    if (source.after.length) source.layer = source.after.reduce((first, one) => Math.min(first, one.layer), Infinity) - 1;
  return [...Map.groupBy(items, ({ layer }) => layer)].toSorted(([a], [b]) => a - b).map(([, layer]) => layer);
}

/** Where each item of a layer wants its middle: level with its neighbours on one side or, with none, in its present turn. */
function wishesOf(layer: Item[], side: 'before' | 'after') {
  const wishes = layer
    .toSorted((a, b) => a.y - b.y)
    .map((item) => {
      const pulls = item[side].length ? item[side] : [item];
      return { item, free: !item[side].length, at: pulls.reduce((sum, one) => sum + middle(one).y, 0) / pulls.length };
    });
  const keepBehind = (some: typeof wishes, bound: typeof Math.max) => {
    let last: number | undefined;
    for (const wish of some) {
      if (wish.free) wish.at = bound(wish.at, last ?? wish.at);
      else last = wish.at;
    }
  };
  keepBehind(wishes, Math.max);
  keepBehind(wishes.toReversed(), Math.min);
  return wishes.toSorted((a, b) => a.at - b.at);
}

/** Stacks items as near as can be to where each wants its middle: those that would collide move as one block. */
function stack(wishes: { item: Item; at: number }[]) {
  const blocks: { count: number; shifts: number }[] = [];
  let top = 0;
  for (const { item, at } of wishes) {
    item.y = top;
    top += item.height + ROW_GAP;
    const block = { count: 1, shifts: at - middle(item).y };
    for (let last; (last = blocks.at(-1)) && last.shifts / last.count > block.shifts / block.count; blocks.pop()) {
      block.count += last.count;
      block.shifts += last.shifts;
    }
    blocks.push(block);
  }
  let next = 0;
  for (const { count, shifts } of blocks) for (const { item } of wishes.slice(next, (next += count))) item.y += shifts / count;
}

/** Places a frame's members within it, and sizes it to fit. */
function arrange(frame: Item) {
  const layers = layersOf(frame.members);
  let x = 0;
  for (const layer of layers) {
    stack(layer.map((item) => ({ item, at: 0 })));
    // The edges of a tall layer travel far up and down, and need more room to be told apart.
    const { width, height } = hull(layer);
    const margin = LAYER_GAP / 2 + Math.min(height / 80, LAYER_GAP);
    x += margin + layer.reduce((most, { room }) => Math.max(most, room), 0);
    for (const item of layer) item.x = x;
    x += width + margin;
  }
  for (let round = 0; round < 2; round++) {
    for (const layer of layers) stack(wishesOf(layer, 'before'));
    for (const layer of layers.toReversed()) stack(wishesOf(layer, 'after'));
  }
  const inside = hull(frame.members);
  for (const item of frame.members) {
    item.x += FRAME_PADDING - inside.x;
    item.y += FRAME_PADDING - inside.y;
  }
  frame.width = inside.width + 2 * FRAME_PADDING;
  frame.height = inside.height + 2 * FRAME_PADDING;
}

/**
 * Places a graph of any size, in little more than linear time, by leaving edges to run behind whatever is in their way.
 * `passed` is how many layers they skip in all, which is what routing them round the nodes would cost.
 */
export function placeInLayers({ nodes, edges }: Shape): Placement & { passed: number } {
  const root = newItem();
  const byId = new Map<string | undefined, Item>();
  const items = nodes.map(({ id, parent, width, height }) => {
    const item = newItem(byId.get(parent) ?? root, width, height);
    item.parent!.members.push(item);
    byId.set(id, item);
    return item;
  });
  const links = edges.map(({ from, to, label = '' }) => {
    const ends = [byId.get(from)!, byId.get(to)!] as const;
    let [a, b] = ends;
    while (a.parent !== b.parent) [a, b] = a.depth > b.depth ? [a.parent!, b] : [a, b.parent!];
    a.after.push(b);
    b.before.push(a);
    b.room = Math.max(b.room, labelSize(label).width);
    return { ends, a, b };
  });
  for (const frame of [...items.toReversed(), root]) if (frame.members.length) arrange(frame);
  for (const item of items) {
    item.x += item.parent!.x;
    item.y += item.parent!.y;
  }

  const skipped = ({ a, b }: (typeof links)[number]) => Math.max(Math.abs(b.layer - a.layer) - 1, 0);
  return {
    boxes: items.map(({ x, y, width, height }) => ({ x, y, width, height })),
    routes: links.map((link) => {
      const [from, to] = link.ends;
      const labelAt = { x: (from.x + from.width + to.x) / 2, y: (middle(from).y + middle(to).y) / 2 };
      if (!skipped(link) || Math.abs(from.y - to.y) > from.height) return { through: [], labelAt };
      // Behind a row of nodes it would look like a chain through them, so it takes the gap under the row.
      const y = from.y + from.height + ROW_GAP / 2;
      const [left, right] = from.x < to.x ? [from, to] : [to, from];
      const through = [left.x + left.width + LAYER_GAP, right.x - LAYER_GAP].map((x) => ({ x, y }));
      return { through: left === from ? through : through.toReversed(), labelAt: { ...labelAt, y } };
    }),
    passed: links.reduce((sum, link) => sum + skipped(link), 0),
  };
}
