import { expect, type Page } from '@playwright/test';
import { readFileSync } from 'node:fs';
import { audit, button, confirm, go, test } from './fixtures';

test.use({ installation: 'actions', permissions: ['clipboard-read', 'clipboard-write'] });

const field = (page: Page, name: string) => page.getByRole('dialog').getByLabel(name, { exact: true });

test("Add refuses a name that exists, and an open form does not undo another admin's change", async ({ page, server }) => {
  await server.ask(`mutation {
    setConnection(name: "taken", input: { host: "old", password: "old-password" }) { name }
    setUser(name: "taken", disabled: true) { name }
    setUserGroup(name: "taken", grants: [{ role: VIEWER }]) { name }
    setVariable(name: "taken", value: "old") { name }
    setPool(name: "taken", slots: 1) { name }
    setWebhook(input: { name: "taken", url: "${server.url}/healthz", paused: true }) { secret }
  }`);
  await page.goto('/admin');
  const required: Record<string, [string, string]> = { pool: ['Slots', '5'], webhook: ['URL', `${server.url}/healthz`] };
  for (const noun of ['connection', 'user', 'group', 'variable', 'pool', 'webhook']) {
    await go(page, `/admin/${noun}s`);
    await button(page, `Add a ${noun}`).click();
    await field(page, 'Name').fill('taken');
    if (required[noun]) await field(page, required[noun][0]).fill(required[noun][1]);
    await field(page, 'Name').press('Enter');
    await expect(field(page, 'Name')).toHaveAccessibleDescription(new RegExp(`There is already a ${noun} named taken`));
    await page.keyboard.press('Escape');
    await expect(button(page, `Add a ${noun}`)).toBeFocused();
  }
  expect(await server.ask('{ connection(name: "taken") { host } users { disabled } }')).toEqual({
    connection: { host: 'old' },
    users: [{ disabled: true }],
  });

  await button(page, 'Edit taken').click();
  await field(page, 'States').fill('FAILD');
  await button(page, 'Save').click();
  await expect(field(page, 'States')).toHaveAccessibleDescription(/"FAILD" is not the name of a state/);
  await field(page, 'States').fill('failed');
  await confirm(page, 'Save');

  await go(page, '/admin/connections');
  await button(page, 'Edit taken').click();
  await server.ask('mutation { setConnection(name: "taken", input: { host: "newer" }) { name } }');
  await expect(page.locator('table')).toContainText('newer');
  await field(page, 'Description').fill('mine');
  await button(page, 'Save').click();
  await expect(page.getByRole('alert')).toContainText('someone has changed the connection taken');
  await button(page, 'Close').click();
  await button(page, 'Edit taken').click();
  await field(page, 'Description').fill('mine');
  await confirm(page, 'Save');
  await expect(page.getByRole('row', { name: 'taken' })).toContainText(/newer.*mine/);
});

test('a token is made once and copied; a connection has the fields of its type, and is tested before it is saved', async ({
  page,
  server,
}) => {
  await page.goto('/admin/tokens');
  await button(page, 'Make a token').click();
  await field(page, 'Name').fill('once');
  await button(page, 'Make the token').dblclick({ delay: 100 });
  await button(page, 'Copy the token').click();
  await expect(button(page, 'Copied')).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(await field(page, 'Token').inputValue());
  await button(page, 'Done').click();
  await expect(page.getByRole('row', { name: /^once/ })).toHaveCount(1);

  await go(page, '/admin/connections');
  await button(page, 'Add a connection').click();
  await field(page, 'Name').fill('api');
  await field(page, 'Type').fill('aws');
  await expect(field(page, 'Access key ID')).toBeVisible();
  await expect(field(page, 'Host')).toHaveCount(0);
  await field(page, 'Type').fill('sqlite');
  await field(page, 'File').fill(`${server.folder}/missing.db`);
  await button(page, 'Test').click();
  await expect(page.getByRole('dialog')).toContainText(/It failed: .*no such file/);
  await field(page, 'Type').fill('http');
  await field(page, 'Host').fill(`${server.url}/healthz`);
  await field(page, 'Authorization header').fill('Bearer none');
  await button(page, 'Test').click();
  await expect(page.getByRole('dialog')).toContainText('It worked: the server answered 200 OK');
  expect(await server.ask('{ connection(name: "api") { name } }')).toEqual({ connection: null });
  await audit(page, 'a connection');
  await confirm(page, 'Save');
  expect(await server.ask('{ connection(name: "api") { extraKeys } }')).toEqual({ connection: { extraKeys: ['Authorization'] } });
});

test('variables are imported and exported', async ({ page, server }) => {
  await server.ask('mutation { setVariable(name: "kept", value: "old") { name } }');
  await page.goto('/admin/variables');
  await button(page, 'Import').click();
  const upload = (buffer: Buffer) => field(page, 'File').setInputFiles({ name: 'variables.json', mimeType: 'application/json', buffer });
  await upload(Buffer.from('[1]'));
  await page.getByRole('dialog').getByRole('button', { name: 'Import' }).click();
  await expect(field(page, 'File')).toHaveAccessibleDescription(/must be a JSON object/);
  await upload(
    Buffer.from('\ufeff{\r\n"kept": "new", "city": "Łódź", "id": 9007199254740993, "api_key": "hidden", " bad": "x"}', 'utf16le'),
  );
  await page.getByRole('dialog').getByRole('button', { name: 'Import' }).click();
  await expect(page.getByRole('dialog')).toContainText('Imported 3 variables. Kept 1 that existed. 1 was refused');
  await button(page, 'Done').click();

  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Export').click()]);
  const exported = JSON.parse(readFileSync(await download.path(), 'utf8'));
  expect(exported).toMatchObject({ kept: 'old', city: 'Łódź', id: '9007199254740993' });
  expect(exported).not.toHaveProperty('api_key');
  await expect(page.getByText('Left out 1 secret one.')).toBeVisible();
});

test('a pool shows who holds it and who waits', async ({ page, server }) => {
  await server.ask('mutation { setPool(name: "narrow", slots: 1) { name } }');
  await server.apply(
    { name: 'holder', tasks: [{ name: 'hold', bash: 'sleep 100', pool: 'narrow' }] },
    { name: 'waiter', tasks: [{ name: 'wait', bash: 'true', pool: 'narrow' }] },
  );
  const run = await server.trigger('holder');
  await page.goto('/admin/pools');
  await page.getByRole('link', { name: 'narrow' }).click();
  await expect(page.getByRole('region', { name: 'Holding its slots' })).toContainText('holderhold');
  await server.trigger('waiter');
  await expect(page.getByRole('region', { name: 'Waiting' })).toContainText('waiterwait');
  await server.ask('mutation($run: ID!) { cancelRun(run: $run) { count } }', { run });
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText('No task holds it or waits for it');
});

test('a change of roles reaches an open page', async ({ page, server }) => {
  await server.apply({ name: 'role_a', tasks: [{ name: 'only' }] }, { name: 'role_b', tasks: [{ name: 'only' }] });
  const give = (grants: string) => server.ask(`mutation { setUser(name: "changing", grants: [${grants}]) { name } }`);
  await give('{ role: VIEWER, dags: "role_a" }');
  const { link } = await server.ask<{ link: { url: string } }>('mutation { link: createSignInLink(user: "changing") { url } }');
  await page.context().clearCookies();
  await page.goto(link.url);
  await expect(page.getByRole('banner')).toContainText('changing');
  await go(page, '/dags?q=role_');
  await expect(page.getByRole('link', { name: /^role_/ })).toHaveText(['role_a']);
  await expect(page.locator('.pulse')).toHaveText('Live');

  await give('{ role: OPERATOR, dags: "role_b" }');
  await expect(page.getByRole('link', { name: /^role_/ })).toHaveText(['role_b']);
  await expect(button(page, 'Trigger role_b')).toBeVisible();
  await give('');
  await expect(page.getByRole('heading', { name: 'Nothing to show you yet' })).toBeVisible();
  await give('{ role: VIEWER }');
  await expect(page.getByRole('link', { name: /^role_/ })).toHaveText(['role_a', 'role_b']);
});
