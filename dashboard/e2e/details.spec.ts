import { expect } from '@playwright/test';
import { randomUUID } from 'node:crypto';
import { audit, button, go, test } from './fixtures';

test.use({ installation: 'actions' });

const PHONE = { width: 390, height: 760 };

test("a task's log has times and levels, its items a filter, its tries a chart each; and it works on a phone", async ({ page, server }) => {
  const name = 'a_task_whose_name_is_far_too_long_for_a_narrow_column';
  const script = `echo DEBUG detail; echo INFO start; echo WARN odd; echo 'ERROR bad'; echo '  cause'; test {{ ti.try_number }} = 2`;
  await server.apply({
    name: 'detailed',
    tasks: [
      { name, bash: script, retries: 1, retry_delay: '1ms' },
      { name: 'each', expand: { code: [0, 1, 0] }, bash: 'exit {{ item.code }}' },
    ],
  });
  const run = await server.trigger('detailed');
  await server.reach('detailed', 'FAILED');
  await page.goto('/dags/detailed');
  const label = page.getByRole('rowheader', { name }).locator('.clip');
  await expect(label).toBeVisible();
  expect(await label.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);

  await go(page, `/dags/detailed?run=${run}&task=each`);
  await page.getByLabel('State').selectOption('FAILED');
  await expect(page.getByRole('table', { name: 'Items' }).getByRole('link')).toHaveText(['each [1]']);

  await go(page, `/dags/detailed/gantt?run=${run}`);
  await page.getByLabel('Tries').selectOption('Try 2');
  await expect(page.locator('.lane:not(.axis)')).toHaveCount(1);
  await expect(page.getByRole('link', { name: /^Try 1/ })).toHaveCount(0);
  await page.getByLabel('Tries').selectOption('Try 1');
  await expect(page.getByRole('link', { name: /^Try 1: (Failed|Up for retry)/ })).toHaveCount(2);

  await page.setViewportSize(PHONE);
  await go(page, `/dags/detailed?run=${run}&task=${name}`);
  const log = page.getByRole('region', { name: 'Log' });
  const lines = log.locator('[data-line]');
  await expect(lines).toHaveCount(5);
  expect((await log.boundingBox())?.height).toBeGreaterThan(PHONE.height / 2);
  await expect(lines.first()).toHaveAttribute('data-time', /^\d\d:\d\d:\d\d$/);
  await page.getByLabel('Level').selectOption('Warnings and errors');
  await expect(lines).toHaveText(['WARN odd', 'ERROR bad', 'cause']);
  await expect(lines.first()).toHaveAttribute('data-line', '3');
  await button(page, 'Show times').click();
  await expect(lines.first()).not.toHaveAttribute('data-time');
  await expect(button(page, 'Clear')).toBeInViewport({ ratio: 1 });
  await button(page, 'Close').click();
  await expect(page.getByRole('grid')).toBeInViewport();
});

test('lineage has details, a minimap and columns by table; a failed outside run wrote nothing', async ({ page, server }) => {
  const event = (job: string, eventType: string, output: string) => ({
    eventType,
    eventTime: new Date().toISOString(),
    producer: 'https://example.com/spark',
    schemaURL: 'https://openlineage.io/spec/2-0-2/OpenLineage.json',
    run: { runId: randomUUID() },
    job: { namespace: 'spark', name: job, facets: { ownership: { owners: [{ name: 'team:lake' }] } } },
    inputs: [{ namespace: 's3://lake', name: 'raw' }],
    outputs: [
      {
        namespace: 's3://lake',
        name: output,
        facets: {
          columnLineage: {
            fields: Object.fromEntries(
              ['id', 'total'].map((field) => [field, { inputFields: [{ namespace: 's3://lake', name: 'raw', field }] }]),
            ),
          },
        },
      },
    ],
  });
  await server.apply({ dataset: 's3://lake/raw', owner: 'ingestion' }, { dataset: 's3://lake/lonely' });
  await server.ask('mutation($events: [JSON!]!) { reportLineage(events: $events) { accepted } }', {
    events: [event('clean', 'COMPLETE', 'cleaned'), event('crash', 'FAIL', 'never')],
  });

  await page.goto('/jobs');
  await page.getByLabel('State').selectOption('FAILED');
  await expect(page.getByRole('table').getByRole('link')).toHaveText(['crash']);
  await page.getByRole('link', { name: 'crash' }).click();
  await expect(page.getByRole('region', { name: 'Its latest run' })).toContainText('Was to write');
  await expect(page.getByRole('main')).not.toContainText('Wrote');

  await go(page, '/lineage?dataset=s3://lake/lonely');
  await expect(page.getByText('Nothing is known to lie upstream or downstream of it')).toBeVisible();
  await go(page, '/lineage?dataset=s3://lake/raw');
  const panel = page.getByRole('region', { name: 'Selection' });
  await expect(panel).toContainText('Owneringestion');
  const job = page.locator('.node', { has: page.getByText('clean', { exact: true }) });
  await job.press('Enter');
  await expect(panel).toContainText('Ownerteam:lake');
  await expect(page.locator('.node')).toHaveCount(3);
  await page.getByRole('img', { name: 'Map of the whole graph' }).click({ position: { x: 1, y: 1 } });
  await expect(page.locator('.node', { hasText: 'cleaned' })).not.toBeInViewport({ ratio: 1 });
  await button(page, 'Fit the graph').click();
  await expect(page.locator('.node', { hasText: 'cleaned' })).toBeInViewport({ ratio: 1 });

  await go(page, '/lineage?dataset=s3://lake/cleaned&level=columns');
  const table = page.getByRole('group', { name: 's3://lake/cleaned' });
  await expect(table).toContainText('by spark/clean');
  const frame = (await table.boundingBox())!;
  const lefts = await page.locator('.node').evaluateAll((nodes) => nodes.map((node) => node.getBoundingClientRect().left));
  expect(lefts.filter((left) => left > frame.x && left < frame.x + frame.width)).toHaveLength(2);
  await audit(page, 'columns');
});

test("the explorer's starters all work, a subscription keeps its events, and it fits a phone", async ({ page, server }) => {
  await server.apply({ name: 'explored', tasks: [{ name: 'only' }] });
  await server.trigger('explored');
  await page.goto('/explorer');
  const result = page.getByRole('region', { name: 'Result Window' });
  const execute = () => page.getByRole('button', { name: /Execute query/ }).click();
  for (const [tab, field] of Object.entries({
    Dags: 'dags',
    Failed: 'runs',
    Why: 'why',
    Risks: 'risks',
    Downstream: 'lineage',
    Clear: 'clear',
  })) {
    await page.getByRole('tab', { name: tab }).getByRole('button').first().click();
    await execute();
    await expect(result).toContainText(`"${field}":`);
    await expect(result).not.toContainText('"errors"');
  }
  await expect(page.getByRole('tab')).toHaveCount(7);
  await page.getByRole('tab', { name: 'Events' }).getByRole('button').first().click();
  await page.setViewportSize(PHONE);
  await execute();
  // Nothing tells when the subscription has begun.
  await expect(async () => {
    await server.ask('mutation { updateDataset(uri: "s3://earlier") { id } }');
    await expect(result).toContainText('s3://earlier', { timeout: 500 });
  }).toPass();
  await server.ask('mutation { updateDataset(uri: "s3://later") { id } }');
  await expect(result).toContainText(/s3:\/\/later[^]*s3:\/\/earlier/);
  for (const part of [result, page.getByRole('region', { name: 'Query Editor' })]) {
    expect((await part.boundingBox())?.width).toBeGreaterThan(PHONE.width * 0.7);
    await expect(part).toBeInViewport({ ratio: 0.9 });
  }
});
