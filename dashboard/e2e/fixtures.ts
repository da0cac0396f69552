import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect, type Page } from '@playwright/test';
import { startPostgres } from './postgres';
import { Server } from './server';

export interface Options {
  /** Whether the server is on PostgreSQL, and its tasks run on a remote runner. */
  cluster: boolean;
  /** Tests that must not see the DAGs of others name an installation of their own. */
  installation: string;
}

/** Tests share one server. Each gets a page that is signed in, and fails if its script throws or it breaks the security policy. */
export const test = base.extend<object, Options & { server: Server }>({
  cluster: [false, { option: true, scope: 'worker' }],
  installation: ['shared', { option: true, scope: 'worker' }],
  server: [
    async ({ cluster, installation }, provide) => {
      const postgres = cluster ? await startPostgres() : undefined;
      const server = new Server(postgres && { database: postgres.url, slots: '0' }, installation);
      try {
        await server.start();
        if (cluster) await server.addRunner();
        await provide(server);
      } finally {
        await server.remove();
        postgres?.remove();
      }
    },
    { scope: 'worker' },
  ],
  baseURL: ({ server }, provide) => provide(server.url),
  page: async ({ page, server }, provide) => {
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(`${page.url()}: ${error.stack}`));
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(`${page.url()}: ${message.text()}`));
    page.on(
      'request',
      (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(server.url) || faults.push(`loaded ${request.url()}`),
    );
    await page.request.post('/auth/session', { data: { token: server.token } });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

/** Goes to a view as a link would, without loading the app again. */
export const go = (page: Page, path: string) => page.evaluate((to) => history.pushState(null, '', to), path);

export const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });

/** Presses a dialog's button, and waits for the dialog to close. */
export async function confirm(page: Page, name: string) {
  await page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
}

/** Checks what is on screen with axe. */
export async function audit(page: Page, name: string) {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ['violations'] })
    .analyze();
  expect
    .soft(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
      name,
    )
    .toEqual([]);
}
