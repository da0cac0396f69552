import type { Shape } from '@/flow/geometry';

interface Task {
  name: string;
  upstream: string[];
  settings: { group: string; labels: { upstream: string; label: string }[] };
}

export interface Vertex {
  id: string;
  parent: string;
  /** `folded` and `frame` are groups. */
  is: 'task' | 'folded' | 'frame';
  /** The tasks that it stands for. */
  tasks: string[];
}

/** A DAG with some groups folded: each becomes one vertex, and takes over its members' edges. */
export function fold(tasks: Task[], groups: { name: string; parent: string }[], folded: ReadonlySet<string>) {
  const parents = new Map(groups.map(({ name, parent }) => [name, parent]));
  const vertices = new Map<string, Vertex>();
  const shownAs = new Map<string, string>();
  for (const task of tasks) {
    const path = [task.name];
    for (let group = task.settings.group; group; group = parents.get(group) ?? '') path.unshift(group);
    for (const [depth, id] of path.entries()) {
      const is = id === task.name ? 'task' : folded.has(id) ? 'folded' : 'frame';
      if (!vertices.has(id)) vertices.set(id, { id, is, parent: path[depth - 1] ?? '', tasks: [] });
      vertices.get(id)!.tasks.push(task.name);
      shownAs.set(task.name, id);
      if (is === 'folded') break;
    }
  }
  const edges = new Map<string, Shape['edges'][number]>();
  for (const { name, upstream, settings } of tasks) {
    for (const before of upstream) {
      const [from, to] = [shownAs.get(before)!, shownAs.get(name)!];
      const key = `${from} ${to}`;
      if (from !== to)
        edges.set(key, { from, to, label: edges.get(key)?.label ?? settings.labels.find((one) => one.upstream === before)?.label });
    }
  }
  return { vertices, edges: [...edges.values()] };
}

/** The task, or the folded group round it, with the shortest name that holds some text, in any case. */
export function find(vertices: Map<string, Vertex>, text: string): string | undefined {
  const wanted = text.toLowerCase();
  const matches = [...vertices.values()]
    .filter(({ is }) => is !== 'frame')
    .flatMap(({ id, tasks }) => tasks.filter((name) => name.toLowerCase().includes(wanted)).map((name) => ({ id, name })));
  return matches.toSorted((a, b) => a.name.length - b.name.length)[0]?.id;
}
