import { buildSchema, parse, validate } from 'graphql';
import { expect, test } from 'vitest';
import { starters } from './starters';

const files = import.meta.glob<string>('../../../../graph/schema/*.graphqls', { query: '?raw', import: 'default', eager: true });
const schema = buildSchema(Object.values(files).join('\n'), { assumeValid: true });

const all = starters({ dag: { id: '1', name: 'orders' }, run: { id: '2', dag: { canOperate: true } } });

test.each(Object.entries(all))('"%s" fits the schema', (_, query) => expect(validate(schema, parse(String(query)))).toEqual([]));
