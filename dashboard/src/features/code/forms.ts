/** One way to show a version: a file that it was made from, or the document that it became. */
export interface Form {
  key: string;
  label: string;
  text: string;
}

interface Source {
  source: string;
  pythonSource?: string | null;
  typedFiles: { path: string; text: string }[];
}

/** Writes a path as an include in the file `from` would. */
function relative(from: string, path: string) {
  const [start, end] = [from.split('/').slice(0, -1), path.split('/')];
  const differs = start.findIndex((name, at) => name !== end[at]);
  const shared = differs < 0 ? start.length : differs;
  return '../'.repeat(start.length - shared) + end.slice(shared).join('/');
}

/** The first is what the page opens with. A key is the same in every version, so that two can be compared. */
export function formsOf({ source, pythonSource, typedFiles }: Source): Form[] {
  const typed = typedFiles.map(({ path, text }, at) => {
    const name = relative(typedFiles[0]!.path, path);
    return { key: at === 0 ? 'typed' : name, label: name ? `Typed: ${name}` : 'Typed', text: text.replaceAll('\r\n', '\n') };
  });
  const document = { key: 'yaml', label: typed.length > 0 ? 'Expanded' : 'Document', text: source };
  return pythonSource ? [{ key: 'python', label: 'Python', text: pythonSource }, document] : [document, ...typed];
}

/** The text of one form of a version, which is empty if the version lacks that form. */
export const textOf = (source: Source, form: string) => formsOf(source).find(({ key }) => key === form)?.text ?? '';
