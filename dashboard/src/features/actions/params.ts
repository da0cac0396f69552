import { FieldError } from '@/lib/fields';
import { isObject, parseExact, parseObject, parseTyped, wholeNumber } from '@/lib/json';
import { fromWallClock, wallClock, withOffset } from '@/lib/time';
import { messageOf, plural } from '@/lib/words';

export interface Param {
  name: string;
  default: unknown;
  schema: unknown;
}

type Bounds = 'minimum' | 'maximum' | 'exclusiveMinimum' | 'exclusiveMaximum' | 'minLength' | 'maxLength' | 'minItems' | 'maxItems';

interface Schema extends Partial<Record<Bounds, number>> {
  type?: string | string[];
  enum?: unknown[];
  format?: string;
  pattern?: string;
  items?: unknown;
  uniqueItems?: boolean;
  title?: string;
  description?: string;
  values_display?: Record<string, string>;
}

export type Control =
  'integer' | 'number' | 'text' | 'choice' | 'choices' | 'switch' | 'date' | 'date-time' | 'time' | 'lines' | 'list' | 'json';

export const schemaOf = (param: Param): Schema => (isObject(param.schema) ? param.schema : {});

const typesOf = (param: Param) => [schemaOf(param).type ?? []].flat();

export const isNullable = (param: Param) => typesOf(param).includes('null');

/** A param with no default must be given, unless it may be null. */
export const isRequired = (param: Param) => param.default == null && typesOf(param).length > 0 && !isNullable(param);

/** A param's one type: by its schema, or else by its default. */
function typeOf(param: Param) {
  const types = typesOf(param).filter((type) => type !== 'null');
  if (types.length) return types.length > 1 ? undefined : types[0];
  return Array.isArray(param.default) ? 'array' : typeof param.default === 'bigint' ? 'number' : typeof param.default;
}

const itemsOf = (param: Param): unknown[] => (Array.isArray(param.default) ? param.default : []);

/** An item of a list, as a param of its own. */
const itemOf = (param: Param, value: unknown = itemsOf(param)[0] ?? ''): Param => ({
  ...param,
  default: value,
  schema: schemaOf(param).items,
});

/** What a choice, or each of several, is made from. */
export const optionsOf = (param: Param) =>
  schemaOf(param).enum ?? (typeOf(param) === 'array' ? schemaOf(itemOf(param)).enum : undefined) ?? [true, false];

/** The kind of field that suits a param. A default that a field could not hold as it is gets a plainer one. */
export function controlOf(param: Param): Control {
  const [{ enum: choices, format }, type, given] = [schemaOf(param), typeOf(param), String(param.default ?? '')];
  if (choices) return 'choice';
  if (type === 'boolean') return param.default == null || isNullable(param) ? 'choice' : 'switch';
  if (type === 'integer' || type === 'number') return type;
  if (type === 'array') {
    if (schemaOf(itemOf(param)).enum) return 'choices';
    const control = controlOf(itemOf(param));
    const alike = itemsOf(param).every((item) => item != null && item !== '' && controlOf(itemOf(param, item)) === control);
    return alike && ['text', 'integer', 'number', 'date'].includes(control) ? 'list' : 'json';
  }
  if (type !== 'string') return 'json';
  if (format === 'date' || format === 'date-time' || (format === 'time' && /^[\d:]*$/.test(given))) return format;
  return given.includes('\n') || format === 'multiline' ? 'lines' : 'text';
}

export const itemControlOf = (param: Param) => controlOf(itemOf(param));

/** The texts that a param's inputs start with: one, or for a switch, a list or several choices any number. */
export function initialTexts(param: Param, zone: string): string[] {
  const { default: value } = param;
  const control = controlOf(param);
  const json = (one: unknown) => JSON.stringify(one, null, control === 'json' ? 2 : 0);
  if (control === 'switch') return value ? ['true'] : [];
  if (control === 'list') return itemsOf(param).map(String);
  if (control === 'choices')
    return optionsOf(param)
      .map(json)
      .filter((option) => itemsOf(param).map(json).includes(option));
  if (value == null) return [''];
  if (control === 'date-time') return [wallClock(String(value), zone).replace(' ', 'T').replace(/:00$/, '')];
  return [control === 'json' || control === 'choice' ? json(value) : String(value)];
}

/** Reads a number as people write it, such as .25, 007 or +5. */
function readNumber(text: string, whole: boolean) {
  const digits = /^([+-]?\d+)(?:\.0*)?$/.exec(text)?.[1];
  if (digits) return wholeNumber(digits);
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
  if (whole && !Number.isSafeInteger(value)) throw new Error('Enter a whole number, such as 12.');
  if (!Number.isFinite(value)) throw new Error('Enter a number, such as 12 or 0.25.');
  return value;
}

function valueOf(param: Param, texts: string[], zone: string): unknown {
  const control = controlOf(param);
  const [text = ''] = texts;
  if (control === 'switch') return texts.length > 0;
  if (control === 'choices') return texts.map(parseExact);
  if (control === 'list') return texts.map((item) => read(itemOf(param), [item], zone));
  if (control === 'text' || control === 'lines') return !text && isNullable(param) ? null : text;
  if (!text.trim()) {
    if (typesOf(param).length && !isNullable(param)) throw new Error('This needs a value.');
    return null;
  }
  if (control === 'date') return text;
  if (control === 'time') return text.padEnd(8, ':00');
  if (control === 'date-time') return withOffset(fromWallClock(text, zone), zone);
  if (control === 'integer' || control === 'number') return readNumber(text.trim(), control === 'integer');
  return typeOf(param) === 'object' && typesOf(param).length && !isNullable(param) ? parseObject(text) : parseTyped(text);
}

/** The server's patterns are Go's. It judges those that JavaScript does not know. */
function matches(text: string, pattern: string) {
  try {
    return /\[:|\\[A-Z]/.test(pattern) || new RegExp(pattern, 'u').test(text);
  } catch {
    return true;
  }
}

/** What is wrong with a value, for the usual words of a schema. The server judges the rest. */
function problemOf(value: unknown, schema: Schema) {
  const { minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  const { minLength = 0, maxLength = Infinity, minItems = 0, maxItems = Infinity, pattern, uniqueItems } = schema;
  if (typeof value === 'number' || typeof value === 'bigint') {
    if (value < minimum) return `Enter ${minimum} or more.`;
    if (value > maximum) return `Enter ${maximum} or less.`;
    if (value <= exclusiveMinimum) return `Enter more than ${exclusiveMinimum}.`;
    if (value >= exclusiveMaximum) return `Enter less than ${exclusiveMaximum}.`;
  } else if (typeof value === 'string') {
    const { length } = Array.from(value);
    if (length < minLength) return `Enter at least ${plural(minLength, 'character')}.`;
    if (length > maxLength) return `Enter at most ${plural(maxLength, 'character')}.`;
    if (pattern && !matches(value, pattern)) return `This must match the pattern ${pattern}.`;
  } else if (Array.isArray(value)) {
    if (value.length < minItems) return `Give at least ${plural(minItems, 'item')}.`;
    if (value.length > maxItems) return `Give at most ${plural(maxItems, 'item')}.`;
    if (uniqueItems && new Set(value).size < value.length) return 'Give each item only once.';
  }
}

function read(param: Param, texts: string[], zone: string) {
  const value = valueOf(param, texts, zone);
  const problem = problemOf(value, schemaOf(param));
  if (problem) throw new Error(problem);
  return value;
}

/** The name of a param's inputs, by which the server's refusals go too. */
export const fieldOf = ({ name }: Param) => `conf.${name}`;

/**
 * The conf that a form stands for: the params whose inputs were changed, over any further JSON. Undefined if that is nothing.
 * It throws a FieldError that tells of every field at fault.
 */
export function readConf(params: Param[], textsOf: (param: Param) => string[], further: string, zone: string): object | undefined {
  const problems: Record<string, string> = {};
  const attempt = (field: string, entries: () => [string, unknown][]) => {
    try {
      return entries();
    } catch (error) {
      problems[field] = messageOf(error);
      return [];
    }
  };
  const base = attempt('conf', () => (further.trim() ? Object.entries(parseObject(further)) : []));
  const changed = params.flatMap((param) => {
    const texts = textsOf(param)
      .map((text) => text.replaceAll('\r\n', '\n'))
      .filter((text) => text || controlOf(param) !== 'list');
    const untouched = JSON.stringify(texts) === JSON.stringify(initialTexts(param, zone));
    if (untouched && (!isRequired(param) || base.some(([name]) => name === param.name))) return [];
    return attempt(fieldOf(param), () => {
      if (untouched && texts[0] === '') throw new Error('This needs a value.');
      return [[param.name, read(param, texts, zone)]];
    });
  });
  if (Object.keys(problems).length) throw new FieldError(problems);
  return base.length + changed.length ? Object.fromEntries([...base, ...changed]) : undefined;
}
