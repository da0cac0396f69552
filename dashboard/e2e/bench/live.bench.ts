import { expect } from '@playwright/test';
import { setTimeout as pause } from 'node:timers/promises';
import { test } from '../fixtures';
import { median, painted, range, row, whole } from './measure';

const lines = [row('What', 'Median', 'Worst'), row('---', '---', '---')];
const report = (what: string, times: number[]) => lines.push(row(what, `${whole(median(times))} ms`, `${whole(Math.max(...times))} ms`));
test.afterAll(() => console.log(lines.join('\n')));

test('first load', async ({ page }) => {
  await page.goto('/', { waitUntil: 'networkidle' });
  const bytes = await page.evaluate(() =>
    performance
      .getEntries()
      .reduce(
        (sum, entry) => sum + (entry instanceof PerformanceResourceTiming && entry.initiatorType !== 'fetch' ? entry.encodedBodySize : 0),
        0,
      ),
  );
  lines.push(row('First load of the home page, compressed, with fonts', `${whole(bytes / 1000)} KB`, ''));
});

test('a state change', async ({ page, server }) => {
  await server.apply({ name: 'reported', tasks: range(21).map((index) => ({ name: `task_${index}`, external: true })) });
  const run = await server.trigger('reported');
  await page.goto('/dags/reported');
  await expect(page.locator('[role=gridcell][data-state=DEFERRED]')).toHaveCount(21);
  const times = [];
  for (const index of range(20)) {
    const { id } = await server.instance(run, `task_${index}`);
    const seen = page.evaluate(painted, `[data-name=task_${index}] [data-state=SUCCESS]`);
    const origin = await page.evaluate(() => performance.timeOrigin);
    const sent = performance.timeOrigin + performance.now();
    await server.ask('mutation($id: ID!) { reportTask(task: $id, state: SUCCESS) }', { id });
    times.push(origin + (await seen) - sent);
    await pause(100);
  }
  report('From sending a state change to seeing it in the grid', times);
});

test('a flood of events', async ({ page, server }) => {
  const cursor = async () => Number((await server.ask<{ eventCursor: string }>('{ eventCursor }')).eventCursor);
  await server.apply({
    name: 'busy',
    tasks: range(250).map((index) => ({ name: `task_${index}`, upstream: index ? [`task_${index - 1}`] : [] })),
  });
  await server.trigger('busy');
  for (const [name, path, selector] of [
    ['the grid', '/dags/busy', '[role=gridcell]'],
    ['the home page', '/', '.count'],
  ] as const) {
    await page.goto(path);
    await page.evaluate(painted, selector);
    const seconds = 8;
    const frames = page.evaluate(async (ms) => {
      const gaps = [];
      for (let last = performance.now(), end = last + ms; last < end; last = performance.now()) {
        await new Promise(requestAnimationFrame);
        gaps.push(performance.now() - last);
      }
      return gaps;
    }, seconds * 1000);
    const [first, start] = [await cursor(), Date.now()];
    for (const beat of range(seconds * 5)) {
      await server.trigger('busy');
      await pause(Math.max(start + (beat + 1) * 200 - Date.now(), 0));
    }
    const rate = Math.round((((await cursor()) - first) * 1000) / (Date.now() - start));
    report(`Time between frames of ${name}, at ${whole(rate)} events a second`, await frames);
  }
});
