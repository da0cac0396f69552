import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeText } from '@/lib/files';
import { readVariables, writeVariables } from './variableFile';

test('what is exported is imported as it was', () => {
  const variable = fc.record({
    name: fc.string().map((name) => `v${name}`),
    value: fc.oneof(fc.string(), fc.json()),
    description: fc.string(),
  });
  fc.assert(
    fc.property(fc.uniqueArray(variable, { selector: ({ name }) => name }), (variables) => {
      expect(readVariables(writeVariables(variables))).toEqual(
        variables.map((one) => ({ ...one, description: one.description || undefined })),
      );
    }),
  );
});

test('a value that is not text becomes JSON', () => {
  expect(readVariables('{"a": {"value": 1}, "b": 2}').map(({ value }) => value)).toEqual(['{"value":1}', '2']);
});

test('a file is read in the encoding that it was saved in', () => {
  expect(decodeText(Uint8Array.of(0xef, 0xbb, 0xbf, 0xc5, 0xbc))).toBe('ż');
  expect(decodeText(Uint8Array.of(0xff, 0xfe, 0x7c, 0x01))).toBe('ż');
  expect(decodeText(Uint8Array.of(0xfe, 0xff, 0x01, 0x7c))).toBe('ż');
  expect(() => decodeText(Uint8Array.of(0xbf))).toThrow('Save it as UTF-8');
});
