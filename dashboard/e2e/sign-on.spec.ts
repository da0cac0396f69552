import { test as base, expect, type Page } from '@playwright/test';
import { tlsFiles } from './certificate';
import { CLIENT_ID, CLIENT_SECRET, startProvider } from './provider';
import { freePort, Server } from './server';
import { entra, google, keycloak, okta, type Person, type Vendor } from './vendors';

const test = base.extend<{ serve: (vendor: Vendor, flags?: Record<string, string>, path?: string) => Promise<Server> }>({
  ignoreHTTPSErrors: true,
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  serve: async ({}, provide) => {
    const stops: (() => unknown)[] = [];
    await provide(async (vendor, flags, path = '') => {
      const provider = await startProvider(vendor);
      const url = `https://127.0.0.1:${await freePort()}`;
      const oidc = { 'oidc-issuer': provider.issuer, 'oidc-client-id': CLIENT_ID, 'oidc-client-secret': CLIENT_SECRET };
      const server = new Server({ 'public-url': url + path, 'tls-cert': tlsFiles().cert, 'tls-key': tlsFiles().key, ...oidc, ...flags });
      stops.push(() => server.remove(), provider.stop);
      await server.start(url);
      return server;
    });
    await Promise.all(stops.map((stop) => stop()));
  },
});

const member: Person = { id: 'member', email: 'Member@example.com', verified: true, groups: [] };
const ADD_MEMBER = 'mutation { setUser(name: "member@example.com", grants: [{ role: VIEWER }]) { name } }';
const addGroup = (server: Server, name: string) =>
  server.ask('mutation($name: String!) { setUserGroup(name: $name, grants: [{ role: OPERATOR }]) { name } }', { name });

const start = (page: Page) => page.getByRole('link', { name: 'Continue with single sign-on' }).click();

async function signOn(page: Page, changes: Partial<Person> = {}, choice = 'Allow') {
  await start(page);
  await page.getByLabel('Person').fill(JSON.stringify({ ...member, ...changes }));
  await page.getByRole('button', { name: choice }).click();
}

/** Checks who is signed in, and signs them out. */
async function expectUser(page: Page, name: string, ...roles: string[]) {
  await expect(page.getByRole(roles.length > 0 ? 'banner' : 'main')).toContainText(name);
  const answer = await page.request.post(new URL('/graphql', page.url()).href, { data: { query: '{ me { grants { role } } }' } });
  expect((await answer.json()).data.me.grants).toEqual(roles.map((role) => ({ role })));
  await page.getByRole('button', { name: 'Sign out' }).click();
}

test('single sign-on says why it refuses, and brings a user back to the view that they asked for', async ({ page, serve }) => {
  const server = await serve(keycloak);
  await server.apply({ name: 'żółw', tasks: [{ name: 'only' }] });
  await server.ask(ADD_MEMBER);
  const wanted = new URL('/dags/żółw/graph?q=a%26b', server.url).href;

  await page.goto(wanted);
  await signOn(page, {}, 'Deny');
  await expect(page.getByRole('alert')).toContainText('access_denied');
  await signOn(page, { email: 'a+b@example.com' });
  await expect(page.getByRole('alert')).toContainText('a+b@example.com is not a user here');

  await page.goto(wanted);
  await signOn(page);
  await expect(page.locator('.node')).toContainText('only');
  await expect(page).toHaveURL(wanted);
  await expect(page.getByRole('banner')).toContainText('Live');
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true, sameSite: 'Strict' }]);
  await expectUser(page, 'member@example.com', 'VIEWER');
  await expect(page.getByRole('link', { name: 'Continue with single sign-on' })).toBeVisible();
});

test('single sign-on stays under a sub-path, when it refuses too', async ({ page, serve }) => {
  const server = await serve(keycloak, {}, '/freshet');
  await server.ask(ADD_MEMBER);
  await page.goto(`${server.url}/freshet/dags`);
  await signOn(page, {}, 'Deny');
  await expect(page.getByRole('alert')).toContainText('access_denied');
  await signOn(page);
  await expect(page.getByRole('banner')).toContainText('Live');
  await expect(page).toHaveURL(`${server.url}/freshet/`);
});

test('Entra ID with no word on the address: an admin links a user, and gives a group its role', async ({ page, browser, serve }) => {
  const server = await serve(entra(), { 'oidc-scopes': 'profile' });
  await server.ask(ADD_MEMBER);
  const admin = await browser.newPage({ ignoreHTTPSErrors: true });
  await admin.goto(`${server.url}/admin/users#token=${server.token}`);

  await page.goto(server.url);
  await signOn(page);
  await expect(page.getByRole('alert')).toContainText('no verified email address');
  await admin.getByRole('button', { name: 'Edit member@example.com' }).click();
  await admin.getByLabel('Single sign-on subject').fill((await page.getByRole('alert').innerText()).match(/subject ([\w-]+)/)![1]!);
  await admin.getByRole('button', { name: 'Save' }).click();
  await expect(admin.getByRole('row', { name: 'member@example.com' })).toContainText('Single sign-on');
  await signOn(page);
  await expectUser(page, 'member@example.com', 'VIEWER');

  const group = '93e8f556-8661-4955-87b6-890bc043c30f';
  await admin.getByRole('link', { name: 'Groups' }).click();
  await admin.getByRole('button', { name: 'Add a group' }).click();
  await admin.getByLabel('Name', { exact: true }).fill(group);
  await admin.getByLabel('Role', { exact: true }).selectOption('AUTHOR');
  await admin.getByRole('button', { name: 'Save' }).click();
  await expect(admin.getByRole('row', { name: group })).toContainText('Author');
  await signOn(page, { id: 'namesake', groups: [group] });
  await expectUser(page, 'member@example.com#', 'AUTHOR');
  await admin.getByRole('link', { name: 'Users' }).click();
  await expect(admin.getByRole('row', { name: 'member@example.com#' })).toContainText('Author');

  // Saving a user as they are keeps their link and their groups.
  await admin.getByRole('button', { name: 'Edit member@example.com#' }).click();
  await expect(admin.getByLabel('Groups at their last sign-in')).toHaveValue(group);
  await admin.getByRole('button', { name: 'Add a role' }).click();
  await admin.getByRole('button', { name: 'Save' }).click();
  await expect(admin.getByRole('row', { name: 'member@example.com#' })).toContainText(/Single sign-on.*Viewer.*Author/);
  await admin.close();

  await signOn(page, { id: 'joiner', groups: [group, ...Array.from({ length: 200 }, (_, i) => `${i}`)] });
  await expect(page.getByRole('alert')).toContainText('there are too many');
});

test('Entra ID with xms_edov vouches for addresses at its verified domains', async ({ page, serve }) => {
  const server = await serve(entra(['xms_edov']));
  await server.ask(ADD_MEMBER);
  await page.goto(server.url);
  await signOn(page, { id: 'guest', verified: false });
  await expect(page.getByRole('alert')).toContainText('no verified email address');
  await signOn(page);
  await expectUser(page, 'member@example.com', 'VIEWER');
});

test('Okta tells of the address and the groups in its user info', async ({ page, serve }) => {
  const server = await serve(okta, { 'oidc-scopes': 'groups' });
  await addGroup(server, 'Data Engineers');
  await page.goto(server.url);
  await signOn(page, { groups: ['Data Engineers'] });
  await expectUser(page, 'member@example.com', 'OPERATOR');
  await signOn(page);
  await expectUser(page, 'member@example.com');
});

test('Google: a user keeps their account through a new address, and the old one opens nothing', async ({ page, serve }) => {
  const server = await serve(google, { 'oidc-domains': 'example.com' });
  await page.goto(server.url);
  await signOn(page);
  await expectUser(page, 'member@example.com', 'VIEWER');
  await signOn(page, { email: 'renamed@example.com' });
  await expectUser(page, 'member@example.com', 'VIEWER');
  await signOn(page, { id: 'successor' });
  await expect(page.getByRole('alert')).toContainText('another account signs in as member@example.com');
});

test('Keycloak names groups by their paths, and lets people choose an unverified address', async ({ page, serve }) => {
  const server = await serve(keycloak);
  await server.ask(ADD_MEMBER);
  await addGroup(server, '/data/engineers');
  await page.goto(server.url);
  await signOn(page, { id: 'namesake', verified: false });
  await expect(page.getByRole('alert')).toContainText('no verified email address');
  await signOn(page, { groups: ['data/engineers'] });
  await expectUser(page, 'member@example.com', 'VIEWER', 'OPERATOR');
});

test("a scope that the provider does not know is refused in the provider's words", async ({ page, serve }) => {
  await page.goto((await serve(keycloak, { 'oidc-scopes': 'groups' })).url);
  await start(page);
  await expect(page.getByRole('alert')).toContainText('invalid_scope: Invalid scopes: groups');
});
