import { messageOf } from './words';

/** A refusal that says what is wrong with some of a form's fields, by their names. */
export class FieldError extends Error {
  constructor(
    readonly fields: Record<string, string>,
    message = Object.values(fields).join(' '),
  ) {
    super(message);
  }
}

/** Reads a field, and turns an error into one about that field. */
export function inField<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new FieldError({ [name]: messageOf(error) });
  }
}
