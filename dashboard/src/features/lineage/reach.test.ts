import { expect, test } from 'vitest';
import { byDag, identified, splitUri, within, type Graph } from './reach';

/** Names with a colon are datasets, and the rest tasks. */
function graphOf(centre: string, ...links: string[]): Graph {
  const edges = links.map((link) => link.split('>')).map(([from = '', to = '']) => ({ from, to, kind: 'ORDER' as const }));
  const nodes = [...new Set(edges.flatMap(({ from, to }) => [from, to]))].map((name): Graph['nodes'][number] => {
    const [dag = '', task = ''] = name.includes(':') ? [] : name.split('/');
    return { id: name, name, dag, task, kind: dag ? 'TASK' : 'DATASET', depth: Number(name !== centre) };
  });
  return { nodes, edges };
}

const graph = byDag(graphOf('x:1', 'a/t>x:1', 'a/t>x:2', 'x:1>b/t', 'x:1>b/u', 'b/t>b/u', 'b/u>x:3', 'x:3>c/t'));
const names = ({ nodes }: Graph) => nodes.map(({ name }) => name).join(' ');

test('tasks merge into their DAGs', () => {
  expect(graph.edges.map(({ from, to }) => `${from}>${to}`)).toEqual(['DAG a>x:1', 'DAG a>x:2', 'x:1>DAG b', 'DAG b>x:3', 'x:3>DAG c']);
});

test('a DAG and a dataset of one name stay apart', () => {
  const { nodes, edges } = byDag(
    identified({
      nodes: [
        { kind: 'DATASET', name: 'orders', dag: '', task: '', depth: 0 },
        { kind: 'TASK', name: 'orders/t', dag: 'orders', task: 't', depth: 1 },
      ],
      edges: [{ from: 'orders/t', fromKind: 'TASK', to: 'orders', toKind: 'DATASET', kind: 'WRITES' }],
    }),
  );
  expect(nodes.map(({ kind }) => kind)).toEqual(['DATASET', 'DAG']);
  expect(edges).toEqual([{ from: 'DAG orders', to: 'DATASET orders', kind: 'WRITES' }]);
});

test('depth counts drawn edges, and a walk never turns round', () => {
  expect(names(within(graph, 'BOTH', 2))).toBe('a x:1 b x:3');
  expect(names(within(graph, 'UPSTREAM'))).toBe('a x:1');
  expect(names(within(graph, 'DOWNSTREAM'))).toBe('x:1 b x:3 c');
});

test.each([
  ['s3://lake/raw/orders', 'orders', 's3://lake/raw'],
  ['bigquery://p.d.t', 'p.d.t', 'bigquery://'],
  ['plain', 'plain', ''],
])('%s is split', (uri, ...parts) => expect(splitUri(uri)).toEqual(parts));
