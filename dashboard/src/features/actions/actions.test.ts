import { expect, test } from 'vitest';
import { FieldError } from '@/lib/fields';
import { controlOf, initialTexts, isRequired, readConf, type Param } from './params';
import { targetsOf } from './targets';

const params: Param[] = [
  { name: 'region', default: 'eu', schema: { enum: ['eu', 7] } },
  { name: 'code', default: '007', schema: null },
  { name: 'limit', default: 5, schema: { type: ['integer', 'null'], minimum: 1 } },
  { name: 'day', default: null, schema: { type: 'string', format: 'date' } },
  { name: 'style', default: { bold: true }, schema: null },
  { name: 'full', default: false, schema: null },
  { name: 'share', default: 0.5, schema: null },
  { name: 'ids', default: [1, 2], schema: null },
  { name: 'mixed', default: [1, 'a'], schema: null },
  { name: 'parts', default: ['b', 'a'], schema: { type: 'array', items: { enum: ['a', 'b', 'c'] } } },
  { name: 'since', default: '2026-07-01T00:00:00Z', schema: { type: 'string', format: 'date-time' } },
];
const ZONE = 'Europe/Berlin';
const optional = params.filter((param) => !isRequired(param));
const confOf = (texts: Record<string, string | string[]>, further = '', of = optional) =>
  readConf(of, (param) => [texts[param.name] ?? initialTexts(param, ZONE)].flat(), further, ZONE);

function problemsOf(...given: Parameters<typeof confOf>) {
  try {
    confOf(...given);
  } catch (error) {
    if (error instanceof FieldError) return error.fields;
  }
}

test('each param gets the field that suits it', () => {
  expect(params.map(controlOf).join(' ')).toBe('choice text integer date json switch number list json choices date-time');
  expect(params.filter(isRequired).map(({ name }) => name)).toEqual(['day']);
});

test('conf holds what was changed, with its type', () => {
  expect(confOf({}, ' ')).toBeUndefined();
  expect(
    confOf({ region: '7', code: '12', limit: '', full: 'true', ids: ['3', '', '04'], parts: [], since: '2026-01-01T08:00' }, '{"more": 1}'),
  ).toEqual({ region: 7, code: '12', limit: null, full: true, ids: [3, 4], parts: [], since: '2026-01-01T08:00:00+01:00', more: 1 });
});

test.each([
  ['.25', 0.25],
  ['007', 7],
  [' +5 ', 5],
  ['-1e3', -1000],
  ['2.', 2],
  ['9007199254740993', 9007199254740993n],
])('the number %s', (share, value) => expect(confOf({ share })).toEqual({ share: value }));

test('every field at fault is named', () => {
  expect(problemsOf({ style: '{', limit: '0', share: '1,5', ids: ['x'] }, '[]', params)).toEqual({
    conf: expect.stringContaining('must be a JSON object'),
    'conf.style': expect.stringContaining('not valid JSON'),
    'conf.limit': 'Enter 1 or more.',
    'conf.share': expect.stringContaining('Enter a number'),
    'conf.ids': expect.stringContaining('Enter a number'),
    'conf.day': 'This needs a value.',
  });
  expect(problemsOf({ limit: '1.5' })).toEqual({ 'conf.limit': expect.stringContaining('whole number') });
});

test("one task's map indexes never spill onto another's", () => {
  const instance = (runId: string, taskName: string, mapIndex = -1) => ({ runId, taskName, mapIndex });
  expect(
    targetsOf([
      instance('1', 'a'),
      instance('1', 'm', 0),
      instance('1', 'b'),
      instance('1', 'n', 1),
      instance('1', 'm', 2),
      instance('2', 'a'),
    ]),
  ).toEqual([
    { run: '1', tasks: ['a', 'b'] },
    { run: '1', tasks: ['m'], mapIndexes: [0, 2] },
    { run: '1', tasks: ['n'], mapIndexes: [1] },
    { run: '2', tasks: ['a'] },
  ]);
});
