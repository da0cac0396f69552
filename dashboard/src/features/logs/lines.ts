import Anser from 'anser';

/** A longer line is shown as several, so that one row never holds megabytes. */
export const LONGEST_LINE = 4000;

/** Adds a piece of a log to its lines. The last line is the one that has not ended yet, and may be empty. */
export function append(lines: readonly string[], piece: string): string[] {
  const added = ((lines.at(-1) ?? '') + piece)
    .split('\n')
    .flatMap((line) =>
      line.length <= LONGEST_LINE
        ? line
        : Array.from({ length: Math.ceil(line.length / LONGEST_LINE) }, (_, i) => line.slice(i * LONGEST_LINE, (i + 1) * LONGEST_LINE)),
    );
  return lines.slice(0, -1).concat(added);
}

/** What a terminal would leave of a line that rewrites itself, as progress bars do. */
export const lastWritten = (line: string) => (line.includes('\r') ? (line.split('\r').findLast(Boolean) ?? '') : line);

export const plainText = (line: string) => (line.includes('\x1b') ? Anser.ansiToText(lastWritten(line)) : lastWritten(line));

/** The indexes of the lines that hold some text, in any case. */
export function search(lines: readonly string[], text: string): number[] {
  const wanted = text.toLowerCase();
  return wanted ? lines.flatMap((line, index) => (plainText(line).toLowerCase().includes(wanted) ? index : [])) : [];
}

/** Cuts a line round each match of some text, so that the matches are the parts with odd indexes. */
export const splitOn = (line: string, text: string) => line.split(new RegExp(`(${text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i'));

export function levelOf(line: string): 'error' | 'warning' | undefined {
  const start = line.slice(0, 120);
  return /\b(ERROR|FATAL|CRITICAL|Traceback)\b|^\w[\w.]*(Error|Exception):/.test(start)
    ? 'error'
    : /\bWARN(ING)?\b/.test(start)
      ? 'warning'
      : undefined;
}

export const LEVELS = ['info', 'warning', 'error'] as const;

/** The indexes of the lines that are of a level or worse. An indented line, as in a traceback, goes with the one before it. */
export function atLevel(lines: readonly string[], least: (typeof LEVELS)[number]): number[] {
  let kept = least === 'info';
  return lines.flatMap((line, index) => {
    const text = plainText(line);
    const level = levelOf(text) ?? (/\b(DEBUG|TRACE)\b/.test(text.slice(0, 120)) ? 'debug' : undefined);
    if (level || !/^\s/.test(text)) kept = level !== 'debug' && LEVELS.indexOf(level ?? 'info') >= LEVELS.indexOf(least);
    return kept ? index : [];
  });
}

/** That the lines of a log, from one on, reached the server at some time. */
export interface Arrival {
  line: number;
  at: string;
}

export interface Timed {
  lines: string[];
  times: Arrival[];
}

/** As append, for a piece whose times go by its own lines. Those differ from the log's, in which a long line counts as several. */
export function appendTimed(log: Timed, piece: string, arrivals: Arrival[]): Timed {
  let { lines } = log;
  const times = [...log.times];
  let [done, breaks] = [0, 0];
  for (const { line, at } of arrivals) {
    let end = done;
    for (; breaks < line && end < piece.length; breaks++) end = piece.indexOf('\n', end) + 1 || piece.length;
    if (end > done) lines = append(lines, piece.slice(done, end));
    done = end;
    times.push({ line: lines.at(-1) === '' ? lines.length - 1 : lines.length, at });
  }
  return { lines: append(lines, piece.slice(done)), times };
}
