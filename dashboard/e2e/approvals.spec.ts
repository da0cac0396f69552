import { expect } from '@playwright/test';
import { audit, button, confirm, test } from './fixtures';

test('an approval is answered from the home page, and another from its task', async ({ page, server }) => {
  const approval = { message: 'Publish <b>{{ ds }}</b>?', params: { share: { type: 'integer', maximum: 100 } } };
  await server.apply({ name: 'gated', tasks: [{ name: 'gate', approval }] });
  await page.goto('/');
  const first = await server.trigger('gated', { date: '2024-07-01T00:00:00Z' });
  await expect(page.getByText('Publish <b>2024-07-01</b>?')).toBeVisible();
  await audit(page, 'an approval on the home page');
  await page.setViewportSize({ width: 390, height: 780 });
  await expect(button(page, 'Reject')).toBeInViewport({ ratio: 1 });
  await button(page, 'Approve').click();
  await expect(page.getByRole('dialog')).toContainText('In the run of 2024-07-01');
  await page.getByLabel('share').fill('40');
  await page.getByLabel('Reason').fill('looks right');
  await audit(page, 'the answer');
  await confirm(page, 'Approve');
  await expect(page.getByText('Waiting for your approval')).toHaveCount(0);
  await page.goto(`/tasks/${(await server.instance(first, 'gate')).id}`);
  await expect(page.getByLabel('Approval')).toContainText(/Approved by admin .*: looks right/);

  await server.trigger('gated', { date: '2024-07-02T00:00:00Z' });
  await page.goto('/browse/approvals');
  await page.getByRole('link', { name: 'gate', exact: true }).click();
  await button(page, 'Reject').click();
  await confirm(page, 'Reject');
  await expect(page.getByLabel('Approval')).toContainText('Rejected by admin');
  await server.reach('gated', 'FAILED');
});

test('the page of a DAG follows its rename, and shows its days off', async ({ page, server }) => {
  const dag = { schedule: '@daily', paused: true, holidays: 'US', tasks: [{ name: 't' }] };
  await server.apply({ name: 'desk', ...dag });
  await page.goto('/dags/desk/calendar');
  await expect(page.getByText('except US holidays')).toBeVisible();
  await expect(page.getByTitle(/-07-04 is a day off: Independence Day$/)).toBeVisible();
  await server.apply({ name: 'trading', renamed_from: 'desk', ...dag });
  await expect(page).toHaveURL(/\/dags\/trading\/calendar$/);
  await expect(page.getByText('Formerly desk')).toBeVisible();
});
