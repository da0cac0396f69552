import { expect } from '@playwright/test';
import { randomUUID } from 'node:crypto';
import type { Server } from '../server';
import { range } from './measure';

export const SMALL = { dags: 20, tasks: 10, manyTasks: 20, runs: 10, manyRuns: 20, logLines: 80, jobs: 10, settings: 5 };
export const LARGE = {
  dags: 10_000,
  tasks: 1000,
  manyTasks: 10_000,
  runs: 100,
  manyRuns: 3000,
  logLines: 80_000,
  jobs: 5000,
  settings: 500,
};
type Size = typeof SMALL;

const hour = (index: number) => new Date(Date.now() - (Date.now() % 3_600_000) - (index + 1) * 3_600_000).toISOString();
const table = (index: number) => `postgres://warehouse/public.table_${index}`;

async function inBatches<Item>(items: Item[], size: number, send: (batch: Item[]) => Promise<unknown>) {
  for (let start = 0; start < items.length; start += size) await send(items.slice(start, start + size));
}

const each = (count: number, send: (index: number) => Promise<unknown>) =>
  inBatches(range(count), 32, (batch) => Promise.all(batch.map(send)));

/** Layers in which each task follows two of the layer before; every tenth also follows one from much earlier. */
function tangle(count: number, action: object) {
  const width = Math.ceil(Math.sqrt(count));
  return range(count).map((index) => {
    const layer = Math.floor(index / width);
    const above = (layers: number, shift: number) => `task_${(layer - layers) * width + ((index + shift) % width)}`;
    const upstream = layer ? [above(1, 0), above(1, 1 + (index % 3)), ...(index % 10 ? [] : [above(Math.ceil(layer / 2), 5)])] : [];
    return { name: `task_${index}`, upstream: [...new Set(upstream)], ...action };
  });
}

/** A tree of DAGs, each of which starts on its parent's dataset. */
const teams = (count: number) =>
  range(count).map((index) => ({
    name: `dag_${index}`,
    owner: `team_${index % 40}`,
    tags: [`tag_${index % 30}`],
    on_datasets: index ? [table((index - 1) >> 2)] : undefined,
    tasks: [{ name: 'write', outlets: [table(index)] }],
  }));

/** A finished run of an outside job, which makes each column of its table from the same column of its parent's. */
function jobRun(index: number) {
  const columns = range(8).map((column) => `column_${column}`);
  const dataset = (at: number) => ({ namespace: 'snowflake://marts', name: `model_${at}` });
  const fields = Object.fromEntries(columns.map((field) => [field, { inputFields: [{ ...dataset(index >> 1), field }] }]));
  return {
    eventType: 'COMPLETE',
    eventTime: new Date().toISOString(),
    producer: 'https://example.com/dbt',
    schemaURL: 'https://openlineage.io/spec/2-0-2/OpenLineage.json',
    run: { runId: randomUUID() },
    job: { namespace: 'dbt', name: `model_${index}` },
    inputs: [dataset(index >> 1)],
    outputs: [{ ...dataset(index), facets: { schema: { fields: columns.map((name) => ({ name })) }, columnLineage: { fields } } }],
  };
}

/** Fills a server, and returns each page to time: what the large installation puts on it, its address, and what shows that it is there. */
export async function fill(server: Server, size: Size): Promise<[what: string, path: string, selector: string][]> {
  const deep = { name: 'deep', tasks: tangle(size.tasks, {}) };
  await inBatches(teams(size.dags), 1000, (batch) => server.apply(...batch));
  await server.apply(
    deep,
    {
      name: 'huge',
      tasks: tangle(size.manyTasks, { bash: 'true' }).map((task, index) => ({
        ...task,
        doc_md: index % 100 ? undefined : 'What *this* task does.',
      })),
    },
    { name: 'mapped', tasks: [{ name: 'each', expand: { number: range(size.manyTasks) }, bash: 'true' }] },
    { name: 'often', tasks: [{ name: 'write', outlets: ['s3://lake/often'] }] },
    { name: 'loud', tasks: [{ name: 'talk', bash: `seq -f '%07g INFO ${'so far so good, '.repeat(5)}and so on' ${size.logLines}` }] },
    { name: 'broken', tasks: [{ name: 'fail', bash: 'exit 1', outlets: [table(0)] }] },
    { name: 'late', sla: '1ms', needs: [{ dag: 'broken' }], tasks: [{ name: 'wait' }] },
  );
  const [huge, mapped, loud] = [await server.trigger('huge'), await server.trigger('mapped'), await server.trigger('loud')];
  await each(size.runs, (index) => server.trigger('deep', { date: hour(index) }));
  await each(size.runs, (index) => server.trigger('broken', { date: hour(index) }));
  await each(size.runs, (index) => server.trigger('late', { date: hour(index) }));
  await each(size.manyRuns, (index) => server.trigger('often', { date: hour(index) }));
  await server.trigger('dag_1');
  await inBatches([...range(size.jobs).map((index) => index + 1), ...range(size.runs * 10).fill(1)].map(jobRun), 1000, (events) =>
    server.ask('mutation($events: [JSON!]!) { reportLineage(events: $events) { accepted } }', { events }),
  );
  await each(size.settings, (index) =>
    server.ask(
      `mutation($name: String!) {
        setVariable(name: $name, value: "1") { name }
        setConnection(name: $name, input: { uri: "postgres://db.example.com" }) { name }
        setPool(name: $name, slots: 4) { name }
        setUser(name: $name, grants: [{ role: VIEWER }]) { name }
        createToken(name: $name, grants: [{ role: VIEWER }]) { secret }
      }`,
      { name: `name_${index}` },
    ),
  );
  await expect
    .poll(() => server.ask('{ runs(first: 0, where: { stateIn: [QUEUED, RUNNING] }) { totalCount } }'), { timeout: 400_000 })
    .toEqual({ runs: { totalCount: 0 } });
  await server.apply({ ...deep, tasks: [...deep.tasks, { name: 'last' }] });

  const newest = async (dag: string) => (await server.runs(dag))[0]!.id;
  const rows = '.table tbody tr';
  const node = '.node[data-state=SUCCESS]';
  return [
    ['Home: 100 failed and 100 waiting runs', '/', '.incident .blocks'],
    ['DAGs: 10,000', '/dags', '[aria-rowindex="12"] [role=switch]'],
    ['Grid: 1,000 tasks by 100 runs', '/dags/deep?runs=100', '[role=gridcell][data-state=SUCCESS]'],
    ['Grid: 10,000 tasks', '/dags/huge', '[role=gridcell][data-state=SUCCESS]'],
    ['Grid: a task mapped 10,000 times, opened', `/dags/mapped?run=${mapped}&task=each`, rows],
    ['Graph: 1,000 tasks', '/dags/deep/graph', node],
    ['Graph: 10,000 tasks', '/dags/huge/graph', node],
    ['Graph: a task mapped 10,000 times', '/dags/mapped/graph', node],
    ['Gantt: 10,000 tasks', '/dags/huge/gantt', '.lane .span'],
    ['Calendar: 3,000 runs', '/dags/often/calendar', 'a.day'],
    ['Durations: 1,000 tasks by 100 runs', '/dags/deep/durations?runs=100', '.bars'],
    ['Durations: 10,000 tasks', '/dags/huge/durations', '.spark'],
    ['Code: 10,000 tasks', '/dags/huge/code', '.gutter'],
    ['Code: two versions of 1,000 tasks', '/dags/deep/code?against=1', '[data-sign="+"]'],
    ['Docs: 10,000 tasks', '/dags/huge/docs', '.card[aria-label^=task_]'],
    ['Run: 10,000 tasks', `/runs/${huge}`, rows],
    ['Run: failed, with 10,000 DAGs downstream', `/runs/${await newest('broken')}`, '.chain'],
    ['Provenance: 7 DAGs deep', `/runs/${await newest(`dag_${size === LARGE ? 5461 : 5}`)}?tab=provenance`, node],
    ['Task: a log of 8 MiB', `/tasks/${(await server.instance(loud, 'talk')).id}`, `[data-line="${size.logLines}"]`],
    ['Task: details of one of 10,000', `/tasks/${(await server.instance(huge, 'task_19')).id}?tab=details`, '.facts dt:nth-of-type(5)'],
    ['Dependencies: all 10,000 DAGs', '/dependencies', '.node'],
    ['Dependencies: around one DAG, 340', '/dependencies?dag=dag_1&depth=4', node],
    ['Datasets: 15,000', '/datasets', rows],
    ['Dataset: 3,000 updates', '/datasets/view?uri=s3://lake/often', rows],
    ['Dataset: 10,000 DAGs downstream', `/datasets/view?uri=${table(0)}`, '.downstream'],
    ['Lineage: 10,000 DAGs downstream', `/lineage?dataset=${table(0)}`, '.node'],
    ['Lineage: 5,000 columns downstream', '/lineage?dataset=snowflake://marts/model_1&level=columns&column=column_0', '.node'],
    ['Outside jobs: 5,000', '/jobs', rows],
    ['Outside job: 1,000 runs', '/jobs/view?name=dbt/model_1', rows],
    ['Browse: 9,000 runs', '/browse/runs', rows],
    ['Browse: 130,000 task instances, by name', '/browse/tasks?task=talk', rows],
    ['Browse: SLA misses', '/browse/misses', rows],
    ['Browse: 15,000 audit entries', '/browse/audit', rows],
    ['Browse: backfills', '/browse/backfills', `${rows}, .empty`],
    ...['connections', 'variables', 'pools', 'users', 'tokens'].map((list): [string, string, string] => [
      `Admin: 500 ${list}`,
      `/admin/${list}`,
      rows,
    ]),
    ['Admin: runners', '/admin/runners', rows],
    ['Admin: webhooks', '/admin/webhooks', `${rows}, .empty`],
    ['API explorer', '/explorer', '.CodeMirror-line'],
  ];
}
