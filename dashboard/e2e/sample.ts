import { expect } from '@playwright/test';
import { randomUUID } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Server } from './server';

export const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);

const REVENUE = 'postgres://warehouse/finance.revenue';
const MARGINS = 'postgres://warehouse/marts.margins';

function dbtRun() {
  const from = (field: string, subtype: string) => ({
    inputFields: [{ namespace: 'postgres://warehouse', name: 'finance.revenue', field, transformations: [{ type: 'DIRECT', subtype }] }],
  });
  const schema = (...names: string[]) => ({ fields: names.map((name) => ({ name, type: name === 'region' ? 'text' : 'numeric' })) });
  const common = {
    producer: 'https://example.com/dbt',
    schemaURL: 'https://openlineage.io/spec/2-0-2/OpenLineage.json',
    run: { runId: randomUUID() },
    job: { namespace: 'dbt', name: 'marts.margins', facets: { jobType: { integration: 'DBT', processingType: 'BATCH' } } },
    inputs: [{ namespace: 'postgres://warehouse', name: 'finance.revenue', facets: { schema: schema('region', 'gross', 'refunds') } }],
    outputs: [
      {
        namespace: 'postgres://warehouse',
        name: 'marts.margins',
        facets: {
          schema: schema('region', 'margin'),
          columnLineage: {
            fields: {
              region: from('region', 'IDENTITY'),
              margin: { inputFields: [...from('gross', 'AGGREGATION').inputFields, ...from('refunds', 'AGGREGATION').inputFields] },
            },
          },
        },
      },
    ],
  };
  return [
    { ...common, eventType: 'START', eventTime: new Date(Date.now() - 94_000).toISOString() },
    { ...common, eventType: 'COMPLETE', eventTime: new Date().toISOString() },
  ];
}

/**
 * Fills a server with a company's pipelines and some days of their history, of which yesterday went wrong.
 * `pace` scales how long tasks take. It returns the address of every view, by name, each with a text that shows it has loaded.
 */
export async function seed(server: Server, days: number, pace: number): Promise<Record<string, [path: string, text: string]>> {
  await server.ask(`mutation {
    setPool(name: "partner_sftp", slots: 2, description: "The partner allows two sessions") { name }
    setVariable(name: "ledger_url", value: "https://ledger.example.com", description: "Where reconcile reads totals") { name }
    key: setVariable(name: "crm_api_key", value: "not-a-real-key") { name }
    setConnection(name: "warehouse", input: { uri: "postgres://etl:not-a-real-password@warehouse.example.com:5432/analytics" }) { name }
    setUser(name: "finance@example.com", grants: [{ role: VIEWER }, { role: OPERATOR, dags: "daily_*" }]) { name }
    createToken(name: "dbt", grants: [{ role: REPORTER }]) { secret }
  }`);
  const words: Record<string, string> = {
    START: daysAgo(days),
    RECENT: daysAgo(Math.min(days, 6)),
    YESTERDAY: daysAgo(1),
    BAD_DAY: daysAgo(12),
    PACE: String(pace),
  };
  const source = readFileSync(join(import.meta.dirname, 'sample/shop.yaml'), 'utf8').replaceAll(
    /%([A-Z_]+)%/g,
    (_, word: string) => words[word]!,
  );
  for (const name of ['step.sh', 'count.part.yaml', 'regions.yaml'])
    copyFileSync(join(import.meta.dirname, 'sample', name), join(server.dags, name));
  writeFileSync(
    join(server.dags, 'inventory.yaml'),
    'name: inventory\nschedule: "0 25 * * *"\ntasks:\n  - {name: count, upstream: [snapshot]}\n',
  );
  writeFileSync(join(server.dags, 'shop.yaml'), source);

  await server.reach('daily_revenue', 'FAILED', days >= 12 ? 2 : 1);
  await server.reach('daily_revenue', 'SUCCESS', days - (days >= 12 ? 2 : 1));
  await server.reach('executive_report', 'SUCCESS');
  await server.trigger('partner_export');
  const stock = await server.trigger('stock_eu');
  await server.ask('mutation($day: Time!) { backfill(dag: "ingest_clickstream", from: $day, to: $day, redo: ALL) { dag } }', {
    day: `${daysAgo(1)}T00:00:00Z`,
  });
  await server.ask('mutation($events: [JSON!]!) { reportLineage(events: $events) { accepted } }', { events: dbtRun() });
  writeFileSync(
    join(server.dags, 'shop.yaml'),
    source.replace('tasks: [{ name: send }]', 'tasks: [{ name: send, retries: 3 }, { name: archive, upstream: [send] }]'),
  );
  await expect
    .poll(() => server.ask('{ dag(name: "send_digest") { version } slaMisses(first: 1) { edges { __typename } } }'))
    .toEqual({ dag: { version: 2 }, slaMisses: { edges: [expect.anything()] } });

  const failed = (await server.runs('daily_revenue')).find((run) => run.state === 'FAILED')!.id;
  const report = (await server.runs('executive_report')).find((run) => run.state === 'SUCCESS')!.id;
  const waiting = (await server.runs('executive_report'))[0]!.id;
  const task = (await server.instance(failed, 'reconcile')).id;
  return {
    home: ['/', 'Root cause'],
    dags: ['/dags', 'The morning numbers'],
    grid: ['/dags/daily_revenue?runs=50', 'exchange_rates'],
    'grid-log': [`/dags/daily_revenue?run=${failed}&task=reconcile`, 'Comparing with the ledger'],
    'grid-run': [`/dags/daily_revenue?run=${failed}`, 'Blocked'],
    graph: [`/dags/daily_revenue/graph?run=${failed}`, 'on the 1st'],
    gantt: [`/dags/daily_revenue/gantt?run=${failed}`, 'try 2'],
    calendar: ['/dags/daily_revenue/calendar', 'January'],
    durations: ['/dags/daily_revenue/durations', 'Median'],
    code: ['/dags/send_digest/code?against=1', 'archive'],
    docs: ['/dags/daily_revenue/docs', 'When it fails'],
    run: [`/runs/${waiting}`, 'Root cause'],
    provenance: [`/runs/${report}?tab=provenance`, 'ingest_orders'],
    path: [`/runs/${report}?tab=path`, 'Waited'],
    callbacks: [`/runs/${failed}?tab=callbacks`, 'on_failure'],
    items: [`/dags/daily_revenue?run=${failed}&task=transform.by_region`, 'by_region [2]'],
    task: [`/tasks/${task}`, 'Comparing with the ledger'],
    rendered: [`/tasks/${task}?tab=rendered`, 'step.sh'],
    details: [`/tasks/${task}?tab=details`, 'Compares the totals'],
    checks: [`/dags/stock_eu?run=${stock}&task=count&tab=checks`, '3 items are below zero'],
    approval: [`/dags/stock_eu?run=${stock}&task=sign_off`, 'Three items are below zero'],
    approvals: ['/browse/approvals', 'Three items are below zero'],
    expanded: ['/dags/stock_eu/code', 'Europe/Berlin'],
    typed: ['/dags/stock_eu/code?as=count.part.yaml', 'with.table'],
    checked: ['/datasets/view?uri=postgres://warehouse/stock.eu', 'none_below_zero'],
    dependencies: ['/dependencies', 'campaign_audiences'],
    datasets: ['/datasets', 's3://lake/raw/orders'],
    dataset: [`/datasets/view?uri=${REVENUE}`, 'Consumed by'],
    lineage: [`/lineage?dataset=${REVENUE}&impact=1`, 'Outside job ·'],
    neighbours: ['/lineage?dag=daily_revenue&depth=2', 'Outside job ·'],
    columns: [`/lineage?dataset=${MARGINS}&level=columns`, 'gross'],
    jobs: ['/jobs', 'marts.margins'],
    job: ['/jobs/view?name=dbt/marts.margins', 'Wrote'],
    runs: ['/browse/runs', 'partner_export'],
    instances: ['/browse/tasks?dag=daily_revenue', 'close_cluster'],
    misses: ['/browse/misses', 'What happened'],
    backfills: ['/browse/backfills', 'Its runs'],
    audit: ['/browse/audit', 'Subject'],
    connections: ['/admin/connections', 'warehouse.example.com'],
    variables: ['/admin/variables', 'ledger_url'],
    pools: ['/admin/pools', 'partner_sftp'],
    pool: ['/admin/pools?pool=partner_sftp', 'Pool partner_sftp'],
    runners: ['/admin/runners', 'Alive'],
    users: ['/admin/users', 'finance@example.com'],
    groups: ['/admin/groups', 'No groups'],
    webhooks: ['/admin/webhooks', 'No webhooks'],
    roles: ['/admin/roles', 'Reporter'],
    tokens: ['/admin/tokens', 'Revoke'],
    explorer: ['/explorer', 'recentRuns'],
  };
}
