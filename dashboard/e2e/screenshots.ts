import { expect } from '@playwright/test';
import { dbt, seedDbt } from './dbt';
import { seed } from './sample';
import { audit, button, go, test } from './fixtures';

const SIZES = { wide: { width: 1440, height: 850 }, phone: { width: 390, height: 780 } };

/** The view that each dialog is opened from, and its button. */
const DIALOGS = {
  trigger: ['grid', 'Trigger'],
  backfill: ['grid', 'Backfill'],
  clear: ['task', 'Clear'],
  approve: ['approvals', 'Approve'],
  describe: ['checked', 'Describe'],
  connection: ['connections', 'Edit warehouse'],
  user: ['users', 'Edit finance@example.com'],
  webhook: ['webhooks', 'Add a webhook'],
} as const;

test.use({ deviceScaleFactor: 1.5 });

test('takes pictures of every view, into test-results, and audits each', async ({ page, server }) => {
  const views = { ...(await seed(server, 40, 1)), ...(dbt ? await seedDbt(server) : {}) };
  const look = async (name: string) => {
    await expect(page.getByRole('status', { name: 'Loading' })).toHaveCount(0);
    expect.soft(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), `${name} overflows`).toBe(0);
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `test-results/${name}-${colorScheme}.png` });
      await audit(page, `${name}, ${colorScheme}`);
    }
  };
  await page.goto('/');
  for (const [size, viewport] of Object.entries(SIZES)) {
    await page.setViewportSize(viewport);
    for (const [name, [path, text]] of Object.entries(views)) {
      await go(page, path);
      await expect(page.getByRole('main'), name).toContainText(size === 'wide' ? text : /./);
      await look(`${name}-${size}`);
    }
    for (const [name, [view, label]] of Object.entries(DIALOGS)) {
      await go(page, views[view]![0]);
      await button(page, label).click();
      await look(`${name}-${size}`);
      await page.keyboard.press('Escape');
    }
  }
});
