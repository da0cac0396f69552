export const number = (count: number) => count.toLocaleString('en-US');

export const plural = (count: number, one: string, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** UP_FOR_RETRY becomes "Up for retry". */
export const sentence = (name: string) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ');

export const instanceName = ({ taskName, mapIndex, mapLabel }: { taskName: string; mapIndex: number; mapLabel?: string | null }) =>
  mapIndex < 0 ? taskName : `${taskName} [${mapLabel || mapIndex}]`;

/** A member's name as it reads inside its group. */
export const shortName = (name: string, group: string) => (group && name.startsWith(`${group}.`) ? name.slice(group.length + 1) : name);

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** One of the server's messages, which start in lower case and have no full stop, as a sentence. */
export const asSentence = (text: string) =>
  text.replace(/^(?:there|someone|it|the|a|an|no|connected|signed) /, (word) => sentence(word)).replace(/(?<![.?!])$/, '.');
