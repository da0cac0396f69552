import { expect } from '@playwright/test';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { audit, button, confirm, go, test } from './fixtures';

// The first test reads the whole of the home page.
test.use({ installation: 'status' });

test('the home page tells a cancel from a failure, counts what is overdue, and says what blocks it', async ({ page, server }) => {
  await server.apply(
    { name: 'stopped', tasks: [{ name: 'hold', external: true }] },
    {
      name: 'healthy',
      schedule: '@hourly',
      freshness: [{ dataset: 's3://healthy', max_age: '1d' }],
      tasks: [{ name: 'write', outlets: ['s3://healthy'] }],
    },
  );
  await server.trigger('healthy');
  await server.reach('healthy', 'SUCCESS');
  await page.goto(`/runs/${await server.trigger('stopped')}`);
  await button(page, 'Cancel').click();
  await confirm(page, 'Stop');
  await expect(page.locator('.page-head')).toContainText('Canceled');
  await expect(page.getByRole('region', { name: 'Details' })).toContainText('Reasoncanceled by admin');
  await go(page, '/dags');
  await expect(page.getByRole('row', { name: 'stopped' }).getByRole('link', { name: 'Canceled', exact: true })).toBeVisible();
  await go(page, '/browse/runs?state=FAILED');
  await expect(page.getByText('No run matches')).toBeVisible();
  await page.getByLabel('State').selectOption('CANCELED');
  await expect(page.getByRole('cell', { name: 'Canceled' })).toHaveCount(1);

  await go(page, '/datasets/view?uri=s3://healthy');
  await expect(page.getByRole('region', { name: 'Impact' }).locator('.tag')).toHaveText('On time');
  await go(page, '/');
  await expect(page.locator('.page-head')).toContainText('Nothing is failing, and no deadline is at risk.');
  await expect(page.getByRole('main')).toContainText(/\d succeeded, 0 failed/);

  await server.apply(
    { name: 'producer', tasks: [{ name: 'load', bash: 'false', outlets: ['s3://promised'] }] },
    { dataset: 's3://promised', freshness: { max_age: '1d' } },
  );
  await server.trigger('producer');
  const deadlines = page.getByRole('region', { name: 'Deadlines' });
  await expect(deadlines.getByRole('listitem').filter({ hasText: 'At risk' })).toContainText(/s3:\/\/promised[^]*Log of load/);
  await expect(deadlines).not.toContainText('Everything is on time');

  await server.apply({ name: 'slow', sla: '1ms', tasks: [{ name: 'outside', external: true }] });
  const runs = [await server.trigger('slow'), await server.trigger('slow'), await server.trigger('slow')];
  await expect(page.locator('.page-head')).toContainText('1 DAG has failed runs, 3 deadlines are overdue and 1 deadline is at risk.');
  await expect(deadlines.getByRole('listitem').filter({ hasText: 'Still open' }).getByRole('link', { name: 'outside' })).toHaveCount(3);
  await server.ask('mutation($run: ID!) { markRun(run: $run, state: SUCCESS) { count } }', { run: runs[0] });
  await expect(page.locator('.page-head')).toContainText('2 deadlines are overdue');
  await expect(deadlines.getByText('Done since')).toHaveCount(1);
  await audit(page, 'deadlines');

  await deadlines.getByRole('link', { name: 'All misses' }).click();
  await button(page, 'Deadline').click();
  await expect(page.getByRole('table').locator('.tag')).toHaveText(['Done since', 'Still open', 'Still open']);
  await page.getByLabel('State').selectOption('OPEN');
  await expect(page.getByRole('table').locator('.tag')).toHaveText(['Still open', 'Still open']);
  await expect(page.getByRole('table')).toContainText('held up by slow/outside');
});

test('long lists say what they leave out, and runs go by words', async ({ page, server }) => {
  const consumers = Array.from({ length: 55 }, (_, index) => ({
    name: `a_consumer_with_a_long_name_${index}`,
    on_datasets: ['s3://popular'],
    tasks: [{ name: 'use', external: true }],
  }));
  await server.apply(...consumers);
  await server.ask('mutation { updateDataset(uri: "s3://popular") { id } }');
  await page.goto('/datasets/view?uri=s3://popular');
  const updates = page.getByRole('table', { name: 'Updates' });
  await updates.getByRole('button', { name: 'Show 45 more' }).click();
  await expect(updates.getByRole('link')).toHaveCount(55);
  expect(await updates.getByRole('link').evaluateAll((links) => links.filter((link) => link.scrollWidth > link.clientWidth).length)).toBe(
    0,
  );
  const impact = page.getByRole('region', { name: 'Impact' });
  await expect(impact).toContainText('50 of 55 shown.');
  await impact.getByRole('button', { name: 'Show 5 more' }).click();
  await expect(impact.getByRole('link', { name: /^a_consumer/ })).toHaveCount(55);

  await updates.getByRole('link').first().click();
  await expect(page.getByRole('region', { name: 'Why' })).toContainText('use');
  await expect(page.getByRole('region', { name: 'Details' })).toContainText('dataset run');
  await expect(page.getByRole('main')).not.toContainText(/__|\dT\d/);
  await go(page, '/browse/audit?action=trigger');
  await server.trigger(consumers[0]!.name);
  await expect(page.getByRole('table')).toContainText('manual run');
  await expect(page.getByRole('table')).not.toContainText('__');
});

test("a refused file is on its DAG's pages, for its author too; Code follows the run; Delete says what it does", async ({
  page,
  server,
}) => {
  const file = join(server.dags, 'mine.yaml');
  const version = (number: number) =>
    expect.poll(() => server.ask('{ dag(name: "mine") { version } }')).toEqual({ dag: { version: number } });
  writeFileSync(join(server.dags, 'other.yaml'), '{name: other, tasks: 1}');
  writeFileSync(file, '{name: mine, tasks: [{name: first_draft}]}');
  await version(1);
  const run = await server.trigger('mine');
  writeFileSync(file, '{name: mine, tasks: [{name: second_draft}]}');
  await version(2);
  writeFileSync(file, '{name: mine, tasks: [{name: third_draft, upstream: [missing]}]}');
  await expect.poll(() => server.ask('{ dag(name: "mine") { fileError { __typename } } }')).not.toEqual({ dag: { fileError: null } });

  await page.request.post('/auth/session', { data: { token: await server.issueToken('{ role: AUTHOR, dags: "mine" }') } });
  await page.goto('/');
  await expect(page.getByRole('region', { name: 'Broken DAG files' }).getByRole('listitem')).toHaveText([/mine\.yaml/]);
  await go(page, '/dags');
  await expect(page.getByRole('row', { name: 'mine' })).toContainText('File refused');
  await go(page, `/dags/mine?run=${run}`);
  await expect(page.getByRole('region', { name: 'Refused file' })).toContainText(/keeps version 2[^]*missing/);
  await page.getByRole('link', { name: 'Code' }).click();
  await expect(page.getByRole('region', { name: 'Source' })).toContainText('first_draft');
  await audit(page, 'a refused file');

  await button(page, 'Delete this DAG').click();
  await expect(page.getByRole('dialog')).toContainText('It cannot be deleted while it is in the file');
  await expect(button(page, 'Delete')).toBeDisabled();
  rmSync(file);
  await page.getByLabel('Type its name to confirm').fill('mine');
  await confirm(page, 'Delete');
  await expect(page.getByText('No DAGs yet')).toBeVisible();
});
