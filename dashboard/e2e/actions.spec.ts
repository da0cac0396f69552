import { expect, type Page } from '@playwright/test';
import { audit, button, confirm, go, test } from './fixtures';

test.use({ installation: 'actions' });

/** Collects the bodies of the requests that hold some text. */
function sent(page: Page, text: RegExp) {
  const bodies: string[] = [];
  page.on('request', (request) => text.test(request.postData() ?? '') && bodies.push(request.postData()!));
  return bodies;
}

/** Two clicks with no render between them. */
async function pressTwice(page: Page, name: string) {
  const target = page.getByRole('dialog').getByRole('button', { name, exact: true });
  await expect(target).toBeEnabled();
  await target.evaluate((element: HTMLElement) => [element.click(), element.click()]);
}

test('the trigger form has fitting inputs in the order written, refuses at the field, and sends numbers as typed, once', async ({
  page,
  server,
}) => {
  await server.apply({
    name: 'typed',
    timezone: 'Europe/Berlin',
    params: {
      share: { default: 0.5, type: 'number', maximum: 1 },
      id: { default: 1, type: 'integer' },
      batch: { default: 14, type: 'integer', multipleOf: 7 },
      full: false,
      tables: ['orders'],
      regions: { default: ['eu'], type: 'array', items: { enum: ['eu', 'us'] } },
      since: { default: '2024-01-01T00:00:00Z', type: 'string', format: 'date-time' },
      day: { default: '2024-01-01', type: 'string', format: 'date' },
      style: { default: { bold: true } },
    },
    tasks: [{ name: 'say', bash: 'echo {{ params.id }}' }],
  });
  await page.goto('/dags/typed');
  await button(page, 'Trigger').dblclick();
  const dialog = page.getByRole('dialog');
  await expect(dialog.locator('.field :is(label:not(.line) > span, legend)')).toHaveText([
    'Logical date (Europe/Berlin)',
    'share',
    'id',
    'batch',
    'full',
    'tables',
    'regions',
    'since (Europe/Berlin)',
    'day',
    'style',
    'Further conf, as JSON',
  ]);
  const field = (name: string) => dialog.getByLabel(name, { exact: true });
  await field('share').fill('2');
  await dialog.getByRole('textbox', { name: 'style' }).fill('{bold: true}');
  await dialog.getByRole('button', { name: 'Trigger' }).click();
  await expect(field('share')).toBeFocused();
  await expect(dialog.getByText('Enter 1 or less.')).toBeInViewport();
  await expect(dialog.getByRole('textbox', { name: 'style' })).toHaveAccessibleDescription(/not valid JSON: look at line 1, column 2/);
  await audit(page, 'a form with refusals');

  await field('share').fill('.25');
  await field('id').fill('9007199254740993');
  await field('batch').fill('8');
  await dialog.getByRole('textbox', { name: 'style' }).fill('{"id": 9007199254740995}');
  await dialog.getByRole('button', { name: 'Trigger' }).click();
  // This one only the server knows.
  await expect(field('batch')).toHaveAccessibleDescription(/does not fit its schema/);
  await expect(field('batch')).toBeFocused();

  await field('batch').fill('007');
  await dialog.getByRole('switch', { name: 'full' }).press('Space');
  await button(page, 'Add an item').press('Enter');
  await page.keyboard.type('refunds');
  await field('us').check();
  await field('since (Europe/Berlin)').fill('2024-07-01T08:00');
  await field('day').fill('2024-02-29');
  const triggers = sent(page, /mutation Trigger/);
  await pressTwice(page, 'Trigger');
  await server.reach('typed', 'SUCCESS');
  expect(triggers).toHaveLength(1);
  const [run, ...others] = await server.runs('typed');
  expect(others).toEqual([]);
  expect(run?.conf).toMatchObject({
    share: 0.25,
    batch: 7,
    full: true,
    tables: ['orders', 'refunds'],
    regions: ['eu', 'us'],
    since: '2024-07-01T08:00:00+02:00',
    day: '2024-02-29',
  });
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText(
    /"id": 9007199254740993[^]*9007199254740995|9007199254740995[^]*"id": 9007199254740993/,
  );
  await go(page, `/dags/typed?run=${run?.id}&task=say`);
  await expect(page.getByRole('region', { name: 'Log' })).toHaveText('9007199254740993');

  const clears = sent(page, /mutation Clear[^]*"dryRun":false/);
  await button(page, 'Clear').click();
  await pressTwice(page, 'Clear');
  await expect(page.getByRole('button', { name: 'Success Try 2' })).toBeVisible();
  expect(clears).toHaveLength(1);
});

test("a backfill goes by its DAG's days, and leads to its runs, which can be sorted", async ({ page, server }) => {
  await server.apply({ name: 'berlin', schedule: '0 0,6 * * *', timezone: 'Europe/Berlin', tasks: [{ name: 'only' }] });
  await page.goto('/dags/berlin');
  await button(page, 'Backfill').click();
  await page.getByLabel('From (Europe/Berlin)').fill('2025-10-18');
  await page.getByLabel('To (Europe/Berlin)').fill('2025-10-31');
  await expect(page.getByRole('dialog').getByRole('listitem').first()).toHaveText('2025-10-18 00:00 CEST');
  await expect(page.getByRole('dialog').getByRole('listitem').last()).toHaveText('2025-10-31 06:00 CET');
  await confirm(page, 'Start 28 runs');
  await expect(page.getByRole('table', { name: 'Backfills' })).toContainText('28 of 28');
  await server.trigger('berlin');

  await page.getByRole('link', { name: 'Its runs' }).click();
  const dates = page.getByRole('table', { name: 'Runs' }).locator('td:nth-child(3)');
  await expect(dates).toHaveCount(28);
  await button(page, 'Logical date').click();
  await expect(dates.first()).toHaveText('2025-10-18 00:00 CEST');
  await button(page, 'Logical date').click();
  await expect(dates.first()).toHaveText('2025-10-31 06:00 CET');
  await page.getByLabel('To', { exact: true }).fill('2025-10-18');
  await expect(dates).toHaveText(['2025-10-18 06:00 CEST', '2025-10-18 00:00 CEST']);

  // That run is older than the grid's latest 25.
  await dates.last().getByRole('link').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('berlin · 2025-10-18 00:00 CEST');
  await page.getByRole('link', { name: 'In the grid' }).click();
  await expect(page.getByRole('columnheader', { selected: true })).toContainText('2025-10-18 00:00 CEST');
  await button(page, 'Latest').click();
  await expect(page.getByRole('columnheader', { name: /Manual run/ })).toBeVisible();
  await expect(button(page, 'Latest')).toHaveCount(0);
});

test('an interrupted bulk clear says what is left, and clears each run once', async ({ page, server }) => {
  await server.apply({ name: 'broken', tasks: [{ name: 'fail', bash: 'false' }] });
  for (let count = 0; count < 4; count++) await server.trigger('broken');
  await server.reach('broken', 'FAILED', 4);
  await page.goto('/browse/runs?dag=broken&state=FAILED');
  await page.getByLabel('Select all').check();

  // The second call is carried out, but its answer is lost. The third never arrives.
  let calls = 0;
  await page.route('**/graphql', async (route) => {
    const call = /mutation Clear[^]*"dryRun":false/.test(route.request().postData() ?? '') && ++calls;
    if (call === 2) await route.fetch();
    await (call === 2 || call === 3 ? route.abort() : route.continue());
  });
  await button(page, 'Clear').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('button', { name: 'Clear' }).click();
  await expect(dialog).toContainText('2 of 4 done, 2 left.');
  await expect(dialog).toContainText('This touches 2 task instances');
  await dialog.getByRole('button', { name: 'Clear' }).click();
  await expect(dialog).not.toContainText('got no answer');
  await expect(dialog).toContainText('2 of 4 done, 2 left.');
  await confirm(page, 'Clear');

  await server.reach('broken', 'FAILED', 4);
  await expect(page.getByLabel(/Select row/)).toHaveCount(4);
  await expect(page.getByRole('checkbox', { checked: true })).toHaveCount(0);
  await go(page, '/browse/tasks?dag=broken&sort=-DURATION');
  await expect(page.getByRole('table', { name: 'Task instances' }).locator('td:nth-child(6)')).toHaveText(['2', '2', '2', '2']);
});

test('a slash, a name and Enter open that name, however slow the answer', async ({ page, server }) => {
  const similar = Array.from({ length: 30 }, (_, index) => `a${index}_orders`);
  await server.apply(...[...similar, 'Orders', 'orders'].map((name) => ({ name, tasks: [{ name: 'only' }] })));
  await page.goto('/browse');
  await expect(page.getByRole('heading', { name: 'Browse' })).toBeVisible();
  await page.keyboard.type('/orders\n');
  await expect(page).toHaveURL(/\/dags\/orders$/);

  await page.keyboard.type('/a1');
  await expect(page.getByRole('dialog').getByRole('option').first()).toHaveText('a1_ordersDAG');
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  await page.route('**/graphql', (route) => held.then(() => route.continue()));
  await page.keyboard.type('7_orders\n');
  await expect(page.getByRole('listbox')).toHaveAttribute('aria-busy', 'true');
  release();
  await expect(page).toHaveURL(/\/dags\/a17_orders$/);
  await page.keyboard.type('/admin\n');
  await expect(page).toHaveURL(/\/admin$/);
});
