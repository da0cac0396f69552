export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

/** All that decides where things go. States are not part of it, so they never move a node. */
export interface Shape {
  /** A node with no size is a frame, which fits round the nodes that name it as their parent. Frames come before their members. */
  nodes: { id: string; width?: number; height?: number; parent?: string }[];
  edges: { from: string; to: string; label?: string; kind?: string }[];
}

/** Where the nodes and edges of a shape go, in its order. The flow is along x. A route holds the points that an edge passes on its way. */
export interface Placement {
  boxes: Box[];
  routes: { through: Point[]; labelAt: Point }[];
}

export interface Layout {
  /** Whether the flow is downwards. */
  down: boolean;
  nodes: (Box & { id: string; frame: boolean })[];
  edges: (Shape['edges'][number] & { points: Point[]; labelAt: Point })[];
}

export const middle = ({ x, y, width, height }: Box): Point => ({ x: x + width / 2, y: y + height / 2 });

/** The smallest box that holds some points or boxes. */
export function hull(parts: (Point & Partial<Size>)[]): Box {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y, width = 0, height = 0 } of parts) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x + width);
    bottom = Math.max(bottom, y + height);
  }
  return parts.length ? { x: left, y: top, width: right - left, height: bottom - top } : { x: 0, y: 0, width: 0, height: 0 };
}

export const overlap = (a: Box, b: Box) => a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;

/** A smooth line through points, which runs along the flow at each of them. */
export function curve(points: Point[], down: boolean): string {
  const write = (...some: Point[]) => some.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(' ');
  const segments = points.slice(1).map((to, index) => {
    const from = points[index]!;
    const half = down ? { y: (from.y + to.y) / 2 } : { x: (from.x + to.x) / 2 };
    return `C${write({ ...from, ...half }, { ...to, ...half }, to)}`;
  });
  return `M${write(points[0]!)}${segments.join('')}`;
}

const LETTER_WIDTH = 6;

export const labelSize = (label: string): Size => ({ width: label.length * LETTER_WIDTH, height: 16 });
