import { defineConfig } from '@playwright/test';
import { execFileSync } from 'node:child_process';
import type { Options } from './e2e/fixtures';
import { postgresPrograms } from './e2e/postgres';

const chromium =
  process.env.CHROMIUM ??
  execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser || command -v google-chrome'], { encoding: 'utf8' }).trim();

export default defineConfig<object, Options>({
  testDir: 'e2e',
  globalSetup: ['./e2e/build.ts', './e2e/certificate.ts'],
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  forbidOnly: !!process.env.CI,
  use: {
    viewport: { width: 1440, height: 900 },
    timezoneId: 'Europe/Warsaw',
    reducedMotion: 'reduce',
    actionTimeout: 30_000,
    launchOptions: { executablePath: chromium, args: ['--disable-gpu', '--disable-quic'] },
  },
  projects: [
    { name: 'journeys', testMatch: '*.spec.ts', testIgnore: 'cluster.spec.ts' },
    // Only CI insists on PostgreSQL.
    { name: 'cluster', testMatch: postgresPrograms || process.env.CI ? '*.spec.ts' : [], grep: /@cluster/, use: { cluster: true } },
    { name: 'bench', testMatch: '*.bench.ts', timeout: 1_200_000 },
    { name: 'screenshots', testMatch: 'screenshots.ts', timeout: 1_200_000 },
  ],
});
