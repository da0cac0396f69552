import { expect } from '@playwright/test';
import { seed } from './sample';
import { audit, go, test } from './fixtures';

/** Checking every view twice would take minutes. These have, between them, every part that the others are made of. */
const AUDITED = {
  light: ['home', 'dags', 'grid-log', 'graph', 'gantt', 'durations', 'docs', 'dataset', 'users', 'checks', 'approvals', 'expanded'],
  dark: ['home', 'grid-run', 'calendar', 'code', 'dependencies', 'checked', 'approval'],
};

test('every view shows its data at its own address, and is accessible', async ({ page, server }) => {
  const views = await seed(server, 3, 0);
  await page.goto('/');
  for (const [name, [path, text]] of Object.entries(views)) {
    await go(page, path);
    await expect(page.getByRole('main'), name).toContainText(text);
    await expect(page.getByRole('status', { name: 'Loading' }), name).toHaveCount(0);
    await expect(page.locator('main [role=alert]:not(.log-end *)'), name).toHaveCount(0);
    for (const colorScheme of ['light', 'dark'] as const) {
      if (!AUDITED[colorScheme].includes(name)) continue;
      await page.emulateMedia({ colorScheme });
      await audit(page, `${name}, ${colorScheme}`);
    }
  }

  await page.getByRole('button', { name: /Execute query/ }).click();
  await expect(page.getByRole('region', { name: 'Result Window' })).toContainText('campaign_audiences');

  await go(page, '/dags/daily_revenue');
  await page.getByRole('button', { name: 'Trigger' }).click();
  await expect(page.getByLabel('currency')).toBeVisible();
  await audit(page, 'a dialog');
  await page.keyboard.press('Escape');

  // No view asks for more than a viewer of one DAG may have.
  const { createToken } = await server.ask<{ createToken: { secret: string } }>(
    'mutation { createToken(name: "narrow", grants: [{ role: VIEWER, dags: "daily_*" }]) { secret } }',
  );
  await page.request.post('/auth/session', { data: { token: createToken.secret } });
  await page.goto('/');
  const refusals: string[] = [];
  page.on(
    'response',
    (response) =>
      void response.text().then(
        (text) => text.includes('"FORBIDDEN"') && refusals.push(text),
        () => {},
      ),
  );
  for (const name of [
    'dags',
    'home',
    'grid-run',
    'details',
    'datasets',
    'dataset',
    'dependencies',
    'lineage',
    'jobs',
    'runs',
    'audit',
    'pools',
  ]) {
    await go(page, views[name]![0]);
    await expect(page.getByRole('heading', { level: 1 })).toBeVisible();
    await expect(page.getByRole('status', { name: 'Loading' }), name).toHaveCount(0);
    await expect(page.getByRole('button', { name: /^(Clear|Trigger|Mark)/ }), name).toHaveCount(0);
    await expect(page.getByLabel('Select all').or(page.getByRole('switch', { disabled: false })), name).toHaveCount(0);
  }
  await page.keyboard.press('/');
  await expect(page.getByRole('option', { name: 'daily_revenue DAG' })).toBeVisible();
  expect(refusals).toEqual([]);
});
