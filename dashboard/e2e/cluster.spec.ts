import { expect } from '@playwright/test';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from './fixtures';

test('a live log goes on through a restart of the server, with no line lost or repeated', { tag: '@cluster' }, async ({ page, server }) => {
  const gate = join(server.folder, 'restarted');
  const bash = `echo before; for _ in $(seq 1200); do test -e ${gate} && break; sleep 0.1; done; echo meanwhile`;
  await server.apply({ name: 'lasting', tasks: [{ name: 'work', bash }] });
  await page.goto(`/dags/lasting?run=${await server.trigger('lasting')}&task=work`);
  const lines = page.getByRole('region', { name: 'Log' }).locator('[data-line]');
  await expect(lines).toHaveText(['before']);
  await server.stop();
  await expect(page.getByRole('alert')).toContainText('Disconnected');
  writeFileSync(gate, '');
  await server.start();
  await expect(page.getByRole('button', { name: 'Success Try 1' })).toBeVisible();
  await expect(lines).toHaveText(['before', 'meanwhile']);
  await page.getByRole('link', { name: 'Details' }).click();
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText('on remote');
});
