import { expect, type Page } from '@playwright/test';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { daysAgo } from './sample';
import { button, confirm, go, test } from './fixtures';

const cell = (page: Page, task: string) => page.locator(`[data-name="${task}"]`).getByRole('gridcell').last();

test('a link signs in and leaves no token behind; signing out ends that', async ({ page, server }) => {
  await page.context().clearCookies();
  await page.goto('/dags');
  await page.getByLabel('Token').fill('wrong');
  await button(page, 'Sign in').click();
  await expect(page.getByRole('alert')).toContainText(/token/i);

  await page.goto(`/dags#token=${server.token}`);
  await expect(page.getByRole('heading', { name: 'DAGs' })).toBeVisible();
  expect(await page.evaluate(() => location.href + JSON.stringify([localStorage, sessionStorage, document.cookie]))).not.toContain(
    server.token,
  );
  await button(page, 'Sign out').click();
  await expect(page.getByLabel('Token')).toBeVisible();
  await page.reload();
  await expect(page.getByLabel('Token')).toBeVisible();
});

test(
  'from a failure on the home page to its log, and on to a clear that unblocks another DAG',
  { tag: '@cluster' },
  async ({ page, server }) => {
    const fixed = join(server.folder, 'fixed');
    const daily = { schedule: '@daily', start_date: daysAgo(1) };
    await page.goto('/');
    await server.apply(
      {
        name: 'source',
        ...daily,
        tasks: [
          { name: 'load', bash: `seq 300; test -e ${fixed} || { echo 'disk is full'; exit 1; }` },
          { name: 'after', upstream: ['load'] },
        ],
      },
      { name: 'consumer', ...daily, needs: [{ dag: 'source' }], tasks: [{ name: 'use' }] },
    );
    const failure = page.getByRole('region', { name: 'Failures' }).getByRole('listitem').filter({ hasText: 'source' }).first();
    await expect(failure).toContainText('consumer');
    await failure.getByRole('link', { name: 'Log of load' }).click();
    await expect(page.getByRole('region', { name: 'Log' }).getByText('disk is full')).toBeInViewport();
    await page.getByLabel('Search the log').fill('17');
    await expect(page.getByText('1 of 13')).toBeVisible();
    await expect(page.locator('[data-current=true]')).toHaveText('17');

    writeFileSync(fixed, '');
    await button(page, 'Clear').click();
    await expect(page.getByRole('dialog')).toContainText('This touches 2 task instances');
    await page.getByLabel('Downstream tasks').uncheck();
    await expect(page.getByRole('dialog')).toContainText('This touches 1 task instance');
    expect((await server.runs('source'))[0]?.state).toBe('FAILED');
    await page.getByLabel('Downstream tasks').check();
    await confirm(page, 'Clear');
    await expect(page.getByRole('button', { name: 'Success Try 2' })).toHaveAttribute('aria-pressed', 'true');
    await server.reach('consumer', 'SUCCESS');
  },
);

test('a weekly report is late for a daily job, whose fix is a new version', async ({ page, server }) => {
  const daily = (bash: string) => ({
    name: 'daily',
    schedule: '@daily',
    start_date: daysAgo(15),
    catchup: true,
    tasks: [{ name: 'load', bash }],
  });
  await server.apply(daily(`test {{ ds }} != ${daysAgo(7)}`), {
    name: 'weekly',
    schedule: '@weekly',
    start_date: daysAgo(15),
    needs: [{ dag: 'daily' }],
    tasks: [{ name: 'report' }],
  });
  await page.goto('/');
  const waiting = page.getByRole('region', { name: 'Waiting' }).getByRole('listitem').filter({ hasText: 'weekly' });
  await waiting.getByRole('link', { name: 'Log of load' }).click();
  await server.apply(daily('true'));
  await button(page, 'Clear').click();
  await expect(page.getByRole('dialog')).toContainText('this reruns version 1, not version 2');
  await page.getByLabel("On the DAG's latest version").check();
  await expect(page.getByRole('dialog')).not.toContainText('this reruns');
  await confirm(page, 'Clear');
  await server.reach('weekly', 'SUCCESS');
});

test('a trigger with params, a live log, a graph that stays still, and a cancel', { tag: '@cluster' }, async ({ page, server }) => {
  const gate = join(server.folder, 'gate');
  const script = `echo "{{ params.region }} begins"; for _ in $(seq 1200); do test -e ${gate} && break; sleep 0.1; done; echo ends`;
  await server.apply({
    name: 'żółw.export',
    params: { region: { default: 'eu', enum: ['eu', 'us'] }, limit: { default: 5, type: 'integer' } },
    tasks: [
      { name: 'work', bash: script },
      { name: 'rest', upstream: ['work'], tasks: [{ name: 'hold', external: true }] },
    ],
  });
  await page.goto('/dags?q=export');
  await button(page, 'Trigger żółw.export').click();
  await page.getByLabel('region').selectOption('us');
  await page.getByLabel('limit').fill('12');
  await confirm(page, 'Trigger');
  expect((await server.runs('żółw.export'))[0]?.conf).toEqual({ region: 'us', limit: 12 });

  await expect(cell(page, 'work')).toHaveAccessibleName('Running');
  await page.getByRole('grid').press('ArrowDown');
  await expect(page.getByRole('region', { name: 'Log' })).toHaveText('us begins');
  await page.getByRole('link', { name: 'Graph' }).click();
  const hold = page.locator('.node', { hasText: 'hold' });
  await expect(hold).toBeVisible();
  const place = await hold.boundingBox();
  writeFileSync(gate, '');
  await expect(page.getByRole('region', { name: 'Log' })).toHaveText('us beginsends');
  await expect(hold).toHaveAttribute('data-state', 'DEFERRED');
  expect(await hold.boundingBox()).toEqual(place);
  await button(page, 'Fold rest').click();
  await expect(page.locator('.node', { hasText: '1 task' })).toHaveAttribute('data-state', 'DEFERRED');

  await go(page, `/runs/${(await server.runs('żółw.export'))[0]?.id}`);
  await button(page, 'Cancel').click();
  await expect(page.getByRole('dialog')).toContainText('rest.hold');
  await confirm(page, 'Stop');
  await server.reach('żółw.export', 'FAILED');
});

test('a large graph draws only what is in sight, and goes to the task that is looked for', async ({ page, server }) => {
  const tasks = Array.from({ length: 2000 }, (_, index) => ({
    name: `step_${index}`,
    upstream: index ? [`step_${(index - 1) >> 1}`] : [],
  }));
  await server.apply({ name: 'large', tasks });
  await server.trigger('large');
  await page.goto('/dags/large/graph');
  const node = (name: string) => page.locator('.node', { has: page.getByText(name, { exact: true }) });
  await expect(node('step_0')).toBeInViewport();
  expect(await page.locator('.node').count()).toBeLessThan(300);
  await page.getByLabel('Find a task').fill('_1999');
  await expect(node('step_1999')).toBeInViewport();
  await expect(page.locator('.edge[data-lit=true]')).toHaveCount(1);
  await node('step_1999').click();
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText('step_1999');
  await expect(node('step_1999')).toBeInViewport();
});

test('a comparison of long versions opens at their first difference', async ({ page, server }) => {
  const tasks = Array.from({ length: 200 }, (_, index) => ({ name: `step_${index}` }));
  await server.apply({ name: 'revised', tasks });
  await server.apply({ name: 'revised', tasks: [...tasks, { name: 'added' }] });
  await page.goto('/dags/revised/code?against=1');
  await expect(page.locator('[data-sign="+"]')).toBeInViewport();
  // Now both versions are at hand before the view is first drawn.
  await page.getByRole('link', { name: 'Docs' }).click();
  await expect(page.getByRole('region', { name: 'Details' })).toBeVisible();
  await page.goBack();
  await expect(page.locator('[data-sign="+"]')).toBeInViewport();
});

test('a backfill shows its plan, with its zone named; then a bulk mark, and a pause', async ({ page, server }) => {
  await server.apply({ name: 'nightly', schedule: '@daily', tasks: [{ name: 'only' }] });
  await page.goto('/dags');
  await expect(page.getByRole('heading', { name: 'DAGs' })).toBeVisible();
  await page.keyboard.press('/');
  await page.getByRole('combobox', { name: 'Search' }).fill('nightl');
  await expect(page.getByRole('option', { name: 'nightly DAG' })).toHaveAttribute('aria-selected', 'true');
  await page.keyboard.press('Enter');
  await page.getByLabel('Time zone').selectOption('Europe/Warsaw');
  await button(page, 'Backfill').click();
  await page.getByLabel('Choose times of day').check();
  await page.getByLabel('From (UTC)').fill('2024-01-01T00:00');
  await page.getByLabel('To (UTC)').fill('2024-01-03T23:30');
  await expect(page.getByRole('dialog')).toContainText('2024-01-03 00:00 UTC');
  await confirm(page, 'Start 3 runs');
  await expect(page.getByRole('table', { name: 'Backfills' })).toContainText('3 of 3');

  await go(page, '/browse/runs?dag=nightly&kind=BACKFILL');
  await page.getByLabel('Select all').check();
  await page.getByLabel('Select row 1').uncheck();
  await button(page, 'Mark').click();
  await button(page, 'Failed').click();
  await confirm(page, 'Mark failed');
  await expect(page.getByRole('cell', { name: 'Failed' })).toHaveCount(2);

  await go(page, '/dags?q=nightly');
  await page.getByRole('switch', { name: 'nightly is on' }).click();
  await expect.poll(() => server.ask('{ dag(name: "nightly") { paused } }')).toEqual({ dag: { paused: true } });
});

test(
  'after a disconnection it catches up from its cursor, without reading the grid again',
  { tag: '@cluster' },
  async ({ page, server }) => {
    await server.apply({
      name: 'resumed',
      tasks: [
        { name: 'first', external: true },
        { name: 'second', external: true },
      ],
    });
    const run = await server.trigger('resumed');
    await page.goto('/dags/resumed');
    await expect(cell(page, 'first')).toHaveAccessibleName('Deferred');
    const address = server.url;
    await server.stop();
    await expect(page.getByRole('alert')).toContainText('Disconnected');
    let reads = 0;
    page.on('request', (request) => (reads += Number(request.postData()?.includes('query Grid(') ?? false)));

    // The change is made where the page cannot hear of it.
    await server.start('');
    await server.ask('mutation($id: ID!) { reportTask(task: $id, state: SUCCESS) }', { id: (await server.instance(run, 'first')).id });
    await server.stop();
    await server.start(address);
    await expect(cell(page, 'first')).toHaveAccessibleName('Success');
    await expect(page.getByRole('alert')).toHaveCount(0);
    expect(reads).toBe(0);
  },
);

test('one item of a mapped task is cleared alone', { tag: '@cluster' }, async ({ page, server }) => {
  await server.apply({ name: 'mapped', tasks: [{ name: 'each', expand: { word: ['one', 'two'] }, bash: 'echo {{ item.word }}' }] });
  await server.trigger('mapped');
  await server.reach('mapped', 'SUCCESS');
  await page.goto('/dags/mapped');
  await cell(page, 'each').click();
  await page.getByRole('link', { name: 'each [1]' }).click();
  await page.getByRole('link', { name: 'XComs' }).click();
  await expect(page.getByRole('region', { name: 'Selection' })).toContainText('return_valuetwo');
  await button(page, 'Clear').click();
  await confirm(page, 'Clear');
  await button(page, 'All items').click();
  await expect(page.getByRole('table', { name: 'Items' }).locator('td:nth-child(4)')).toHaveText(['1', '2']);
});

test("users' text stays text", async ({ page, server }) => {
  const markup = '<img src=x id=planted onerror="document.title=1">';
  await server.apply({
    name: 'markup',
    description: markup,
    doc_md: `${markup}\n\n[link](javascript:void(0)) **bold** ![picture](/icon.svg)`,
    tasks: [{ name: 'say', bash: `echo '${markup}'` }],
  });
  const run = await server.trigger('markup');
  await page.goto('/dags/markup/docs');
  const docs = page.getByRole('region', { name: 'About this DAG' });
  await expect(docs.locator('strong')).toHaveText('bold');
  await expect(docs).toContainText(markup);
  await expect(page.locator('main img, a[href^=javascript]')).toHaveCount(0);
  await go(page, `/tasks/${(await server.instance(run, 'say')).id}`);
  await expect(page.getByRole('region', { name: 'Log' })).toHaveText(markup);
  await go(page, '/runs/1');
  await expect(page.getByRole('alert')).toContainText('Not found');
});

test('an admin keeps a secret and invites a user, who is offered only what they may do', async ({ page, server }) => {
  await server.apply({ name: 'team_a', tasks: [{ name: 'only' }] }, { name: 'team_b', tasks: [{ name: 'only' }] });
  await page.goto('/admin/variables');
  await button(page, 'Add a variable').click();
  await page.getByRole('dialog').getByLabel('Name').fill('signing');
  await page.getByLabel('Value').fill('not-for-the-screen');
  await page.getByLabel('Secret').check();
  await confirm(page, 'Save');
  await expect(page.getByRole('row', { name: 'signing' })).toContainText('Secret');

  await page.getByRole('link', { name: 'Users' }).click();
  await button(page, 'Add a user').click();
  await page.getByRole('dialog').getByRole('textbox', { name: 'Name', exact: true }).fill('a@example.com');
  await button(page, 'Add a role').click();
  await page.getByRole('combobox', { name: 'Role' }).last().selectOption('OPERATOR');
  await page.getByLabel('Pattern of DAG names').last().fill('team_a');
  await confirm(page, 'Save');
  await button(page, 'Make a sign-in link for a@example.com').click();
  await button(page, 'Make the link').click();
  await page.goto(await page.getByRole('textbox', { name: 'Link' }).inputValue());
  await expect(page.getByRole('banner')).toContainText('a@example.com');

  await go(page, '/dags?q=team_');
  await expect(button(page, /^Trigger/)).toHaveAccessibleName('Trigger team_a');
  await expect(page.getByRole('link', { name: 'team_b' })).toBeVisible();
  await go(page, '/admin/users');
  await expect(page.getByRole('main')).toContainText('you may not see it');

  await server.ask('mutation { deleteUser(name: "a@example.com") }');
  await expect(page.getByRole('alert')).toContainText('Your session has ended');
});
