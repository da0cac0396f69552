/** Has the browser save some text as a file. */
export function download(name: string, pieces: string[]) {
  const href = URL.createObjectURL(new Blob(pieces, { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A file's text, from UTF-8 or, if its byte order mark says so, UTF-16. */
export function decodeText(bytes: Uint8Array) {
  const mark = bytes.slice(0, 2).join();
  const encoding = mark === '255,254' ? 'utf-16le' : mark === '254,255' ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw new Error('This file is not text. Save it as UTF-8.', { cause: error });
  }
}
