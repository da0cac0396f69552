import { expect, test } from 'vitest';
import { matching, tally } from './models';

const models = [
  { name: 'orders', state: 'SUCCESS' },
  { name: 'people', state: 'SUCCESS' },
  { name: 'Orders_daily', state: 'FAILED' },
] as const;

test('failures come first, and names match in any case', () => {
  expect(matching(models, ' ORDERS').map(({ name }) => name)).toEqual(['Orders_daily', 'orders']);
  expect(tally(models)).toEqual([
    ['FAILED', 1],
    ['SUCCESS', 2],
  ]);
});
