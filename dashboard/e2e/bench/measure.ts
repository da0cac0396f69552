import type { Page, Request } from '@playwright/test';

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
export const whole = (value: number) => Math.round(value).toLocaleString('en-US');

/** A line of a Markdown table. */
export const row = (...cells: string[]) => `| ${cells.join(' | ')} |`;

/** Resolves with the page's clock once a selector matches, nothing is loading, and that frame has been painted. */
export const painted = (selector: string) =>
  new Promise<number>((resolve, reject) => {
    const look = () =>
      requestAnimationFrame(() => {
        if (document.querySelector(selector) && !document.querySelector('.loading')) setTimeout(() => resolve(performance.now()));
        else if (document.querySelector('.empty[role=alert]') || performance.now() > 60_000)
          reject(new Error(`${location.href} has no ${selector}: ${document.querySelector('main')?.innerText.slice(0, 300)}`));
        else look();
      });
    look();
  });

/** Opens an address with the browser's cache off, so that the scripts and the session count. `cpu` includes the page's workers. */
export async function coldLoad(page: Page, url: string, selector: string) {
  await page.goto('about:blank');
  const browser = await page.context().newCDPSession(page);
  await browser.send('Network.enable');
  await browser.send('Network.setCacheDisabled', { cacheDisabled: true });
  const calls: Request[] = [];
  const note = (request: Request) => request.url().endsWith('/graphql') && calls.push(request);
  let streamed = 0;
  browser.on('Network.webSocketFrameReceived', ({ response }) => (streamed += response.payloadData.length));
  page.on('request', note);
  await page.goto(url, { waitUntil: 'commit' });
  await browser.send('Performance.enable');
  const cpu = async () => (await browser.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ProcessTime')!.value * 1000;
  const before = await cpu();
  const ms = await page.evaluate(painted, selector);
  const spent = (await cpu()) - before;
  page.off('request', note);
  const sizes = await Promise.all(calls.map(async (call) => (await call.sizes()).responseBodySize));
  await browser.detach();
  return { ms, cpu: spent, calls: calls.length, bytes: sizes.reduce((sum, size) => sum + size, streamed) };
}
