import { test, type Browser } from '@playwright/test';
import { cpus, loadavg } from 'node:os';
import { Server } from '../server';
import { coldLoad, median, range, row, whole } from './measure';
import { fill, LARGE, SMALL } from './scale';

const LOADS = 3;

/** The median load of each page, on a server of its own. */
async function timePages(browser: Browser, size: typeof SMALL) {
  const server = new Server();
  await server.start();
  const page = await browser.newPage();
  try {
    await page.request.post(`${server.url}/auth/session`, { data: { token: server.token } });
    const figures = [];
    for (const [what, path, selector] of await fill(server, size)) {
      const loads: Awaited<ReturnType<typeof coldLoad>>[] = [];
      for (const _ of range(LOADS)) loads.push(await coldLoad(page, server.url + path, selector));
      const usual = (key: keyof (typeof loads)[number]) => median(loads.map((load) => load[key]));
      figures.push({ what, ms: usual('ms'), cpu: usual('cpu'), calls: usual('calls'), kilobytes: usual('bytes') / 1000 });
    }
    return figures;
  } finally {
    await page.close();
    await server.remove();
  }
}

test('every page, on a small installation and a large one', async ({ browser }) => {
  const small = await timePages(browser, SMALL);
  const large = await timePages(browser, LARGE);
  const heads = ['Page, with what the large installation puts on it', 'Small, ms', 'Large, ms', 'Its CPU, ms', 'Its requests', 'Their KB'];
  console.log(
    [
      `Chromium ${browser.version()}, load ${loadavg()[0]?.toFixed(1)} on ${cpus().length} cores\n`,
      row(...heads),
      row(...heads.map(() => '---')),
      ...large.map(({ what, ms, cpu, calls, kilobytes }, index) => row(what, ...[small[index]!.ms, ms, cpu, calls, kilobytes].map(whole))),
    ].join('\n'),
  );
});
