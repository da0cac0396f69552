import { expect } from '@playwright/test';
import { daysAgo } from './sample';
import { test } from './fixtures';

test('from a stale day in the calendar to a refresh, and on to the critical path', async ({ page, server }) => {
  const day = daysAgo(1).slice(0, 10);
  const daily = { schedule: '@daily', start_date: day, end_date: day, catchup: true };
  await server.apply(
    { name: 'mill', ...daily, tasks: [{ name: 'grind', bash: 'true', outlets: ['af://flour'] }] },
    { name: 'bakery', ...daily, needs: [{ dataset: 'af://flour' }], tasks: [{ name: 'bake', bash: 'true', outlets: ['af://bread'] }] },
  );
  await server.reach('bakery', 'SUCCESS');
  await page.goto('/datasets/view?uri=af://bread');
  await expect(page.getByRole('link', { name: `${day}: 1 present` })).toBeVisible();

  const [milled] = await server.runs('mill');
  await server.ask('mutation($run: ID!) { clear(run: $run) { count } }', { run: milled!.id });
  await page.getByRole('link', { name: `${day}: 1 stale` }).click();
  await page.getByRole('button', { name: 'Refresh', exact: true }).click();
  await expect(page.getByRole('dialog').getByRole('row', { name: /bakery.*Stale.*Redo 1 task/ })).toBeVisible();
  await page.getByRole('button', { name: 'Start 1 run' }).click();
  await expect(page.getByRole('link', { name: `${day}: 1 present` })).toBeVisible();

  await page
    .getByRole('table', { name: `Intervals of ${day}` })
    .getByRole('link', { name: 'bakery' })
    .click();
  await page.getByRole('link', { name: 'Critical path' }).click();
  await expect(page.getByRole('table', { name: 'Critical path' }).getByRole('row')).toContainText(['Task', 'grind', 'bake']);
});
