import fc from 'fast-check';
import { expect, test } from 'vitest';
import { append, appendTimed, atLevel, LONGEST_LINE, plainText, search, splitOn } from './lines';

test('lines do not depend on where the pieces were cut', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', '\n', 'b\nc', 'x'.repeat(LONGEST_LINE - 1))), (pieces) => {
      const lines = pieces.reduce(append, ['']);
      expect(lines).toEqual(append([], pieces.join('')));
      expect(lines.every((line) => line.length <= LONGEST_LINE)).toBe(true);
      expect(lines.join('')).toBe(pieces.join('').replaceAll('\n', ''));
    }),
  );
});

test('search sees what a terminal would show, and takes its text literally', () => {
  expect(plainText('10%\r100%\r')).toBe('100%');
  expect(search(['\x1b[31mKey\x1b[0mError', 'fine', 'keyerror'], 'KEYERROR')).toEqual([0, 2]);
  expect(splitOn('a.*(b and A.*(B', '.*(b')).toEqual(['a', '.*(b', ' and A', '.*(B', '']);
});

test('a line has the time of the piece in which it began', () => {
  const first = appendTimed({ lines: [], times: [] }, 'a\nb', [{ line: 0, at: '1' }]);
  const second = appendTimed(first, `b\n${'c'.repeat(LONGEST_LINE + 1)}\nd\n`, [
    { line: 0, at: '2' },
    { line: 2, at: '3' },
  ]);
  expect(second.lines.map((line, index) => line.slice(0, 2) + second.times.findLast((one) => one.line <= index)?.at)).toEqual([
    'a1',
    'bb1',
    'cc2',
    'c2',
    'd3',
    '3',
  ]);
});

test('a level keeps what is worse, and a traceback whole', () => {
  const lines = ['DEBUG a', '  more', 'plain', 'WARN b', 'Traceback (most recent call last):', '  File "x"', 'KeyError: 1', 'INFO c'];
  expect(atLevel(lines, 'info')).toEqual([2, 3, 4, 5, 6, 7]);
  expect(atLevel(lines, 'warning')).toEqual([3, 4, 5, 6]);
  expect(atLevel(lines, 'error')).toEqual([4, 5, 6]);
});
