import { test as base, expect } from '@playwright/test';
import { CLIENT_ID, startProvider } from './provider';
import { freePort, Server } from './server';

const test = base.extend<{ server: Server }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  server: async ({}, provide) => {
    const provider = await startProvider();
    const url = `http://127.0.0.1:${await freePort()}`;
    const server = new Server({ 'public-url': url, 'oidc-issuer': provider.issuer, 'oidc-client-id': CLIENT_ID });
    await server.start(url);
    await provide(server);
    await server.remove();
    provider.stop();
  },
});

test('single sign-on says why it refuses, and brings a user back to the view that they asked for', async ({ page, server }) => {
  await server.apply({ name: 'żółw', tasks: [{ name: 'only' }] });
  await server.ask('mutation { setUser(name: "member@example.com", grants: [{ role: VIEWER }]) { name } }');
  const signOn = async (email: string, choice: string) => {
    await page.getByRole('link', { name: 'Continue with single sign-on' }).click();
    await page.getByLabel('Email').fill(email);
    await page.getByRole('button', { name: choice }).click();
  };
  const wanted = new URL('/dags/żółw/graph?q=a%26b', server.url).href;

  await page.goto(wanted);
  await signOn('member@example.com', 'Deny');
  await expect(page.getByRole('alert')).toContainText('access_denied');
  await signOn('a+b@example.com', 'Allow');
  await expect(page.getByRole('alert')).toContainText('a+b@example.com is not a user here');

  await page.goto(wanted);
  await signOn('Member@example.com', 'Allow');
  await expect(page.locator('.node')).toContainText('only');
  await expect(page).toHaveURL(wanted);
  await expect(page.getByRole('banner')).toContainText('member@example.com');
  await expect(page.getByRole('banner')).toContainText('Live');

  await page.getByRole('button', { name: 'Sign out' }).click();
  await expect(page.getByRole('link', { name: 'Continue with single sign-on' })).toBeVisible();
});
