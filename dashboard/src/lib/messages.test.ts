import { expect, test } from 'vitest';
import { formatSentence } from './messages';

const words = (text: string) => ({ text, time: null });
const moment = (time: string) => ({ text: time, time });

test.each([
  [
    'The 2026-01-01 01:00 run of a had not succeeded by 2026-01-02 10:23:38',
    [words('The '), moment('2026-01-01T00:00:00+00:00'), words(' run of a had not succeeded by '), moment('2026-01-02T09:23:38Z')],
  ],
  ['orders has no file s3://a/2026-01-01T00:00:00Z', [words('orders has no file s3://a/2026-01-01T00:00:00Z')]],
  ['Task t failed at 2026-99-01T00:00:00Z', [words('Task t failed at 2026-99-01T00:00:00Z')]],
])('%s', (shown, parts) => expect(formatSentence(parts, 'Europe/Warsaw')).toBe(shown));
