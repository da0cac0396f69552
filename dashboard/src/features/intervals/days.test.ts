import { expect, test } from 'vitest';
import { byDay, worstOf } from './days';

const days = ['2024-07-01', '2024-07-02', '2024-07-03'];
const daysOf = (start: string, end: string, zone = 'UTC') =>
  [...byDay([{ start, end }], days, zone)].filter(([, pieces]) => pieces.length).map(([day]) => Number(day.slice(8)));

test('an interval belongs to the days that it has time in', () => {
  expect(daysOf('2024-07-01T00:00:00Z', '2024-07-02T00:00:00Z')).toEqual([1]);
  expect(daysOf('2024-06-26T00:00:00Z', '2024-07-03T00:00:00Z')).toEqual([1, 2]);
  expect(daysOf('2024-07-02T00:00:00Z', '2024-07-02T00:00:00Z')).toEqual([2]);
  expect(daysOf('2024-07-02T00:00:00Z', '2024-07-03T00:00:00Z', 'America/New_York')).toEqual([1, 2]);
});

test('a day shows the state that most needs attention', () => {
  expect(worstOf([{ state: 'PRESENT' }, { state: 'STALE' }, { state: 'RUNNING' }])).toBe('STALE');
  expect(worstOf([])).toBeUndefined();
});
