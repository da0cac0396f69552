import { expect } from '@playwright/test';
import { seed } from './sample';
import { go, test } from './fixtures';

test.use({ viewport: { width: 1440, height: 850 }, deviceScaleFactor: 1.5 });

test('takes a picture of every view, into test-results', async ({ page, server }) => {
  const views = await seed(server, 40, 1);
  await page.goto('/');
  for (const [name, [path, text]] of Object.entries(views)) {
    await go(page, path);
    await expect(page.getByRole('main')).toContainText(text);
    await expect(page.getByRole('status', { name: 'Loading' })).toHaveCount(0);
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `test-results/${name}-${colorScheme}.png` });
    }
  }
});
