import { FieldError } from '@/lib/fields';
import { parseExact } from '@/lib/json';
import { rooted } from '@/lib/root';
import { createStore } from '@/lib/store';
import type { TypedDocumentString } from './generated';

export type Operation<Data, Variables> = TypedDocumentString<Data, Variables>;

/** A refusal by the server, with its stable code; or, with the code UNREACHABLE, no answer at all. */
export class ApiError extends FieldError {
  constructor(
    message: string,
    readonly code: string,
    fields: Record<string, string> = {},
  ) {
    super(fields, message);
  }
}

/** Whether no answer came, so that a change may have been made or not. */
export const isUnanswered = (error: unknown) => error instanceof ApiError && error.code === 'UNREACHABLE';

interface Answer {
  data?: unknown;
  errors?: Refusal[];
}

interface Refusal {
  message: string;
  extensions?: Record<string, unknown>;
}

export const toApiError = ({ message, extensions }: Refusal) =>
  new ApiError(message, String(extensions?.code ?? ''), extensions?.fields as Record<string, string> | undefined);

/** Whether the server has said that nobody is signed in. */
export const signedOut = createStore(false);

/** Posts JSON to the server, and returns its answer, refusals included. */
export async function post(path: string, body: unknown, signal?: AbortSignal): Promise<Answer> {
  let response, text;
  try {
    response = await fetch(rooted(path), {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(body),
      signal,
    });
    text = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : new ApiError('The server cannot be reached.', 'UNREACHABLE');
  }
  if (response.status === 401) signedOut.set(true);
  if (response.status === 204) return {};
  if (!response.headers.get('Content-Type')?.includes('json')) throw new ApiError(`The server answered ${response.status}.`, 'UNREACHABLE');
  return parseExact(text) as Answer;
}

export async function request<Data, Variables>(operation: Operation<Data, Variables>, variables: Variables, signal?: AbortSignal) {
  const { data, errors } = await post('/graphql', { query: operation.toString(), variables }, signal);
  if (errors?.[0]) throw toApiError(errors[0]);
  return data as Data;
}

type Page<Node> = { edges: ({ node: Node | null; cursor?: string } | null)[] | null };

export const nodesOf = <Node>(page: Page<Node>): Node[] => page.edges?.flatMap((edge) => edge?.node ?? []) ?? [];

/** The largest page that the server gives. */
export const MAX_PAGE = 1000;

/** Reads a connection to its end. */
export async function allPages<Node>(read: (after: string | undefined) => Promise<Page<Node>>): Promise<Node[]> {
  const all: Node[] = [];
  for (let after: string | undefined; ;) {
    const page = await read(after);
    all.push(...nodesOf(page));
    after = page.edges?.[MAX_PAGE - 1]?.cursor;
    if (!after) return all;
  }
}

export function found<T>(value: T | null | undefined, what: string): T {
  if (value == null) throw new ApiError(`There is no such ${what}, or you may not see it.`, 'NOT_FOUND');
  return value;
}

/** The answer of node(id:), if it is of the type that was asked for. */
export function nodeOf<Node extends { __typename: string }, Name extends Node['__typename']>(node: Node | null, type: Name) {
  const what = { DagRun: 'run', TaskInstance: 'task instance' }[type as string] ?? 'item';
  return found(node?.__typename === type ? node : null, what) as Extract<Node, { __typename: Name }>;
}
