import react from '@vitejs/plugin-react';
import { gzipSync } from 'fflate';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig, type Plugin } from 'vitest/config';

/** Replaces each text file with its gzip. Node's zlib gives other bytes on other processors; fflate does not. */
const precompress: Plugin = {
  name: 'precompress',
  writeBundle({ dir = '' }) {
    for (const name of readdirSync(dir, { recursive: true, encoding: 'utf8' })) {
      if (!/\.(html|js|css|svg|txt)$/.test(name)) continue;
      const path = join(dir, name);
      writeFileSync(`${path}.gz`, gzipSync(readFileSync(path), { level: 9, mem: 12, mtime: 0 }));
      rmSync(path);
    }
  },
};

/** GraphiQL's style sheet carries 400 KB of inline fonts, and the dashboard has its own. */
const dropInlineFonts: Plugin = {
  name: 'drop-inline-fonts',
  enforce: 'pre',
  transform: (code, id) => (/graphiql.*\.css$/.test(id) ? code.replaceAll(/@font-face\s*\{[^}]*\}/g, '') : undefined),
};

const server = process.env.FRESHET_SERVER ?? 'http://127.0.0.1:8080';

export default defineConfig({
  plugins: [dropInlineFonts, react(), precompress],
  resolve: { alias: { '@': join(import.meta.dirname, 'src') } },
  // The server may be under a sub-path. It puts that before the page's own paths, and the rest are relative.
  experimental: { renderBuiltUrl: (file, { hostType }) => (hostType === 'html' ? `/${file}` : { relative: true }) },
  build: {
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: 'licenses.txt' },
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    modulePreload: { polyfill: false },
    chunkSizeWarningLimit: 1000,
  },
  test: { setupFiles: 'src/test-setup.ts', isolate: false, testTimeout: 60_000 },
  server: { proxy: { '/graphql': { target: server, ws: true }, '/auth': { target: server } } },
});
