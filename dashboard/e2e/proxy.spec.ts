import { test as base, expect } from '@playwright/test';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, Server } from './server';

const USUAL_ADDRESS = 'http://127.0.0.1:8080';
const manual = readFileSync(join(import.meta.dirname, '../../docs/operating.md'), 'utf8');

/** Starts a server behind a real nginx, which has its own defaults but for one location block. */
const test = base.extend<{ behind: (path: string, location: string) => Promise<{ server: Server; url: string }> }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  behind: async ({}, provide) => {
    const stops: (() => unknown)[] = [];
    await provide(async (path, location) => {
      const port = await freePort();
      const url = `http://127.0.0.1:${port}${path}`;
      const server = new Server({ 'public-url': url });
      stops.push(() => server.remove());
      await server.start();
      const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join(' ');
      const site = `server { listen 127.0.0.1:${port}; ${location.replace(USUAL_ADDRESS, server.url)} }`;
      const config = join(server.folder, 'nginx.conf');
      writeFileSync(config, `daemon off; master_process off; pid pid; events {} http { access_log off; ${folders} ${site} }`);
      const nginx = spawn('nginx', ['-p', server.folder, '-c', config, '-e', 'error.log'], { stdio: 'inherit' });
      stops.unshift(() => nginx.kill() && once(nginx, 'exit'));
      await expect(async () => expect((await fetch(`${url}/healthz`)).ok).toBe(true)).toPass();
      return { server, url };
    });
    for (const stop of stops) await stop();
  },
});

const SITES = [
  { name: 'its defaults', path: '', location: `location / { proxy_pass ${USUAL_ADDRESS}; }`, sockets: false },
  { name: 'a sub-path that it strips', path: '/a/b', location: `location /a/b/ { proxy_pass ${USUAL_ADDRESS}/; }`, sockets: false },
  { name: 'the settings in the manual', path: '/freshet', location: /```nginx\n(.*?)```/s.exec(manual)![1]!, sockets: true },
];

for (const { name, path, location, sockets } of SITES) {
  test(`the dashboard is whole and live behind nginx with ${name}`, async ({ page, behind }) => {
    const { server, url } = await behind(path, location);
    const faults: string[] = [];
    let streams = 0;
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('response', (response) => {
      if (response.status() === 404 || !response.url().startsWith(`${url}/`)) faults.push(response.url());
      if (response.request().resourceType() === 'eventsource') streams++;
    });
    const gate = join(server.folder, 'gate');
    const bash = `echo begins; for _ in $(seq 1200); do test -e ${gate} && break; sleep 0.1; done; echo ends`;
    await server.apply({ name: 'shop', tasks: [{ name: 'work', bash }] });

    await page.goto(`${url}/#token=${server.token}`);
    await page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name: 'DAGs' }).click();
    await page.getByRole('button', { name: 'Trigger shop' }).click();
    await page.getByRole('dialog').getByRole('button', { name: 'Trigger' }).click();
    await expect(page).toHaveURL(new RegExp(`^${url}/dags/shop\\?run=`));
    await page.getByRole('link', { name: 'Graph' }).click();
    const node = page.locator('.node', { hasText: 'work' });
    await node.click();
    await expect(page).toHaveURL(new RegExp(`^${url}/dags/shop/graph\\?.*task=work`));
    await page.reload();
    const log = page.getByRole('region', { name: 'Log' });
    await expect(log).toHaveText('begins');

    // A hidden tab may give up its streams, and must then miss nothing and repeat nothing.
    const hide = (hidden: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        document.dispatchEvent(new Event('visibilitychange'));
      }, hidden);
    await hide(true);
    writeFileSync(gate, '');
    await server.reach('shop', 'SUCCESS');
    await hide(false);
    await expect(log).toHaveText('beginsends');
    await expect(node).toHaveAttribute('data-state', 'SUCCESS');
    const links = await page.locator('a[href]:not([target])').evaluateAll((all) => all.map((link) => (link as HTMLAnchorElement).href));
    expect(links.filter((link) => !link.startsWith(`${url}/`))).toEqual([]);

    await page.goto(`${url}/dags`);
    await expect(page.getByRole('link', { name: 'shop', exact: true })).toBeVisible();
    await server.stop();
    await server.start();
    await server.apply({ name: 'later', tasks: [{ name: 'work' }] });
    await expect(page.getByRole('link', { name: 'later', exact: true })).toBeVisible();

    await page.goto(`${url}/explorer`);
    await page.locator('.graphiql-query-editor .CodeMirror').click();
    await page.keyboard.press('ControlOrMeta+a');
    await page.keyboard.insertText('subscription Changes { events(after: "0", kinds: [DAG_CHANGE]) { dagName } }');
    await expect(page.locator('.graphiql-tab-active')).toContainText('Changes'); // once the editor has read it
    await page.getByRole('button', { name: /Execute query/ }).click();
    await expect(page.locator('.graphiql-response')).toContainText('"later"');

    expect(streams === 0).toBe(sockets);
    expect(faults).toEqual([]);

    await page.goto(`${server.url}/dags`);
    await page.getByRole('link', { name: 'shop', exact: true }).click();
    await expect(page).toHaveURL(`${server.url}/dags/shop`);
  });
}
