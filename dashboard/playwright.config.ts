import { defineConfig } from '@playwright/test';
import { execFileSync } from 'node:child_process';

const chromium =
  process.env.CHROMIUM ??
  execFileSync('sh', ['-c', 'command -v chromium || command -v chromium-browser || command -v google-chrome'], { encoding: 'utf8' }).trim();

export default defineConfig({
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
    { name: 'journeys', testMatch: '*.spec.ts' },
    { name: 'bench', testMatch: '*.bench.ts', timeout: 1_200_000 },
    { name: 'screenshots', testMatch: 'screenshots.ts', timeout: 600_000 },
  ],
});
