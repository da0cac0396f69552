import { isObject, parseObject } from '@/lib/json';

/** The variables in a file such as `airflow variables export` writes: an object of values, or of values with descriptions. */
export function readVariables(text: string) {
  return Object.entries(parseObject(text)).map(([name, entry]) => {
    const described = isObject(entry) && Object.keys(entry).toSorted().join() === 'description,value';
    const value = described ? entry.value : entry;
    return {
      name,
      value: typeof value === 'string' ? value : JSON.stringify(value),
      description: described && typeof entry.description === 'string' ? entry.description : undefined,
    };
  });
}

export function writeVariables(variables: { name: string; value: string | null; description: string }[]) {
  const entries = variables.map(({ name, value, description }) => [name, description ? { value, description } : value]);
  return `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`;
}
