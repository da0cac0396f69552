import { expect, test } from 'vitest';
import { formatSentence, inWords } from './messages';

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

test.each([
  ['run dataset__2026-12-29T00:00:00+00:00__156 has ended', 'the 2026-12-29 01:00 CET dataset run has ended'],
  ['it has a run, scheduled__2026-07-01T22:00:00+00:00: clear it', 'it has a run, the 2026-07-02 00:00 CEST scheduled run: clear it'],
  ['2026-01-01T00:00:00Z is too early', '2026-01-01 01:00 CET is too early'],
  ['no file out/manual__2026-01-01T00:00:00+00:00.csv', 'no file out/manual__2026-01-01T00:00:00+00:00.csv'],
  ['"2026-01-01T00:00:00Z" is not a date', '"2026-01-01T00:00:00Z" is not a date'],
])("in a DAG's zone: %s", (text, shown) => expect(inWords(text, 'UTC', 'Europe/Berlin')).toBe(shown));
