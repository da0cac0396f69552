import { expect } from '@playwright/test';
import { dbt, seedDbt } from './dbt';
import { audit, button, test } from './fixtures';

test.use({ installation: 'actions' });

test("a dataset's page follows its checks, and leads to their history and their task; lineage marks it", async ({ page, server }) => {
  const checks = [{ name: 'has_rows', bash: 'echo {{ params.rows }} rows; test {{ params.rows }} -gt 0' }];
  await server.apply({ name: 'checked', params: { rows: 7 }, tasks: [{ name: 'load', bash: 'true', outlets: ['s3://checked'], checks }] });
  await server.trigger('checked');
  await page.goto('/datasets/view?uri=s3://checked');
  await expect(page.getByRole('table', { name: 'Checks' })).toContainText(/has_rowsPassed7 rows/);

  await server.trigger('checked', { conf: { rows: 0 } });
  await expect(page.getByRole('table', { name: 'Checks' })).toContainText(/has_rowsFailed0 rows/);
  await expect(page.locator('.page-head')).toContainText('A check failed');
  await page.getByRole('link', { name: 'has_rows' }).click();
  const results = page.getByRole('table', { name: 'Results' });
  await expect(results.locator('.tag')).toHaveText(['Failed', 'Passed']);
  await audit(page, "a check's history");

  await results.getByRole('link', { name: 'checked/load' }).first().click();
  await page.getByRole('link', { name: 'Checks' }).click();
  await expect(page.getByRole('table', { name: 'Checks' })).toContainText('has_rowsFailed0 rowss3://checked');

  await page.goto('/lineage?dag=checked');
  await expect(page.locator('.node.round')).toContainText('A check failed');
  await server.trigger('checked');
  await expect(page.locator('.node.round')).not.toContainText('A check failed');
});

test("a dbt task's models come with the failed one first, and each has its SQL", async ({ page, server }) => {
  test.skip(!dbt && !process.env.CI, 'FRESHET_TEST_DBT names no dbt');
  const views = await seedDbt(server);
  await page.goto(views.models![0]);
  const models = page.getByRole('table', { name: 'Models' });
  await expect(models.getByRole('link')).toHaveText(['refunds', 'orders', 'revenue']);
  await expect(models.getByRole('row', { name: 'refunds' })).toContainText(/Failed[^]*no such column/);
  await audit(page, 'models');
  await models.getByRole('link', { name: 'revenue' }).click();
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText(/Compiled SQL[^]*country/);
  await page.emulateMedia({ colorScheme: 'dark' });
  await audit(page, 'a model');
  await button(page, 'All models').click();
  await page.getByLabel('Find a model').fill('rev');
  await expect(models.getByRole('link')).toHaveText(['revenue']);
});
