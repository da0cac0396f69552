declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

// JSON.stringify then writes a bigint as a number with all its digits.
Object.defineProperty(BigInt.prototype, 'toJSON', {
  configurable: true,
  value(this: bigint) {
    return JSON.rawJSON(String(this));
  },
});

/** A whole number, as a bigint only if a number would round it. */
export const wholeNumber = (digits: string) => (Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits));

function exactly(_key: string, value: unknown, context?: { source?: string }) {
  return typeof value === 'number' && context?.source && /^-?\d+$/.test(context.source) ? wholeNumber(context.source) : value;
}

/** JSON.parse, but for an ID such as 9007199254740993, which it would round. A reviver is slow, so it is used only where one may be. */
export const parseExact = (text: string): unknown => JSON.parse(text, /(?:^|[\s:,[-])\d{16}/.test(text) ? exactly : undefined);

/** Parses JSON that a person wrote. Its error is a sentence for them. */
export function parseTyped(text: string): unknown {
  try {
    return parseExact(text);
  } catch (error) {
    const [, line, column] = /line (\d+) column (\d+)/.exec(String(error)) ?? [];
    const place = line ? `: look at line ${line}, column ${column}` : '';
    throw new Error(`This is not valid JSON${place}. Names and text go in double quotes, and every bracket must be closed.`, {
      cause: error,
    });
  }
}

export const isObject = (value: unknown): value is Record<string, unknown> => !!value && typeof value === 'object' && !Array.isArray(value);

/** Parses a JSON object that a person wrote. */
export function parseObject(text: string) {
  const value = parseTyped(text);
  if (!isObject(value)) throw new Error('This must be a JSON object, such as {"key": "value"}.');
  return value;
}
