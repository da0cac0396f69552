import { expect, test } from 'vitest';
import { timeline } from './timeline';

const at = (ms: number) => new Date(ms).toISOString();

test('lanes show queueing, each try and what is still going on, in the order in which they began', () => {
  const none = { scheduledAt: null, tries: [] };
  const { lanes, start, span } = timeline(
    [
      { ...none, state: 'SCHEDULED', scheduledAt: at(80) },
      { ...none, state: 'UPSTREAM_FAILED' },
      {
        ...none,
        state: 'RUNNING',
        tries: [
          { number: 1, state: 'FAILED', scheduledAt: at(10), startedAt: at(15), endedAt: at(30) },
          { number: 2, state: 'RUNNING', scheduledAt: at(50), startedAt: at(50), endedAt: null },
        ],
      },
    ],
    100,
  );
  expect(lanes.map(({ bars }) => bars.map((bar) => `${bar.state} ${bar.start}-${bar.end}`))).toEqual([
    ['QUEUED 10-15', 'FAILED 15-30', 'RUNNING 50-100'],
    ['QUEUED 80-100'],
  ]);
  expect([start, span]).toEqual([10, 90]);
});
