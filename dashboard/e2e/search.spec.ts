import { expect } from '@playwright/test';
import { test } from './fixtures';

test('quick search leads to a task, and lineage goes back in time', async ({ page, server }) => {
  await server.apply({ name: 'mover', tasks: [{ name: 'copy', owner: 'freight', outlets: ['s3://lake/moved'] }] });
  await page.goto('/dags');
  await expect(page.getByRole('heading', { name: 'DAGs' })).toBeVisible();
  await page.keyboard.press('/');
  await page.getByRole('combobox', { name: 'Search' }).fill('FREIGHT');
  await page.getByRole('option', { name: 'mover/copy Task' }).click();
  await expect(page).toHaveURL(/\/dags\/mover\/graph\?task=copy$/);

  await page.goto('/lineage?dataset=s3://lake/moved');
  const mover = page.getByRole('link', { name: 'mover DAG' });
  await expect(mover).toBeVisible();
  await page.getByLabel('As of').fill('2020-01-01T00:00');
  await expect(page).toHaveURL(/asOf=/);
  await expect(page.getByText('Nothing read or wrote it at that time')).toBeVisible();
  await page.getByLabel('As of').fill('');
  await expect(mover).toBeVisible();
});
