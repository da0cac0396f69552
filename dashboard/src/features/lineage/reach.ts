import type { Direction, EdgeKind, LineageKind } from '@/api/generated';

interface Node {
  kind: LineageKind;
  name: string;
  dag: string;
  task: string;
  depth: number;
}

/** Its edges join the nodes' IDs, since a DAG and a dataset may have the same name. */
export interface Graph {
  nodes: (Node & { id: string })[];
  edges: { from: string; to: string; kind: EdgeKind }[];
}

const idOf = (kind: LineageKind, name: string) => `${kind} ${name}`;

/** Gives the nodes of an answer their IDs. */
export function identified(answer: {
  nodes: Node[];
  edges: (Graph['edges'][number] & { fromKind: LineageKind; toKind: LineageKind })[];
}): Graph {
  return {
    nodes: answer.nodes.map((node) => ({ ...node, id: idOf(node.kind, node.name) })),
    edges: answer.edges.map(({ from, fromKind, to, toKind, kind }) => ({ from: idOf(fromKind, from), to: idOf(toKind, to), kind })),
  };
}

/** Draws each DAG's tasks as the DAG itself, which takes over their edges to the outside. */
export function byDag({ nodes, edges }: Graph): Graph {
  const shownAs = new Map(nodes.map(({ id, kind, dag }) => [id, kind === 'TASK' ? idOf('DAG', dag) : id]));
  const merged = new Map<string, Graph['nodes'][number]>();
  for (const node of nodes) {
    const id = shownAs.get(node.id)!;
    if (node.depth < (merged.get(id)?.depth ?? Infinity))
      merged.set(id, node.kind === 'TASK' ? { ...node, id, kind: 'DAG', name: node.dag, task: '' } : node);
  }
  const outer = edges
    .map((edge) => ({ ...edge, from: shownAs.get(edge.from)!, to: shownAs.get(edge.to)! }))
    .filter(({ from, to }) => from !== to);
  return { nodes: [...merged.values()], edges: [...new Map(outer.map((edge) => [`${edge.from}\n${edge.to}`, edge])).values()] };
}

/** The part of a graph within some edges of its centre, the nodes of depth 0. It counts the edges that are drawn, as the API cannot. */
export function within({ nodes, edges }: Graph, direction: Direction, depth = Infinity): Graph {
  const centre = nodes.filter((node) => node.depth === 0).map(({ id }) => id);
  const walk = (near: 'from' | 'to', far: 'from' | 'to') => {
    const leaving = Map.groupBy(edges, (edge) => edge[near]);
    const steps = new Map(centre.map((id) => [id, 0]));
    for (const [id, step] of steps) {
      for (const edge of (step < depth && leaving.get(id)) || []) if (!steps.has(edge[far])) steps.set(edge[far], step + 1);
    }
    return [...steps.keys()];
  };
  const kept = new Set([
    ...(direction === 'UPSTREAM' ? [] : walk('from', 'to')),
    ...(direction === 'DOWNSTREAM' ? [] : walk('to', 'from')),
  ]);
  return { nodes: nodes.filter(({ id }) => kept.has(id)), edges: edges.filter(({ from, to }) => kept.has(from) && kept.has(to)) };
}

/** Cuts a URI into the part that tells it from its neighbours, and where that is. */
export function splitUri(uri: string): [name: string, place: string] {
  const [, place = '', name = uri] = /^(.*\/)([^/]+\/*)$/.exec(uri) ?? [];
  return [name, place.replace(/(?<![:/])\/$/, '')];
}
