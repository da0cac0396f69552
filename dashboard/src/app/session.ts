import { createContext, use } from 'react';
import { cache, refreshAll } from '@/api/cache';
import { post, request, signedOut, toApiError } from '@/api/client';
import { startFeed } from '@/api/feed';
import { CursorDocument, MeDocument, type MeQuery } from '@/api/generated';
import { connection } from '@/api/socket';
import { createStore } from '@/lib/store';
import { messageOf } from '@/lib/words';

type Session = { is: 'opening' } | { is: 'closed'; problem?: string } | { is: 'unreachable'; problem: string } | ({ is: 'open' } & MeQuery);

export const session = createStore<Session>({ is: 'opening' });

let stopFeed: (() => void) | undefined;

function close(problem?: string) {
  stopFeed?.();
  session.set({ is: 'closed', problem });
  cache.clear();
}

signedOut.subscribe(() => {
  if (signedOut.get() && session.get().is === 'open') close('Your session has ended. Sign in to go on.');
});

/** Asks again who is signed in. If their roles have changed, all that was read is read again. */
export async function checkCaller() {
  // A 401 has set signedOut, and the page already says that the server is away.
  const caller = await request(MeDocument, {}).catch(() => undefined);
  const before = session.get();
  if (!caller || before.is !== 'open') return;
  if (caller.me.canView !== before.me.canView) return location.reload(); // the feed must start, or stop
  session.set({ is: 'open', ...caller });
  if (JSON.stringify(caller.me.grants) !== JSON.stringify(before.me.grants)) void cache.resetQueries();
}

// The server closes the sockets of a session that has ended, and of a user whose roles have changed. They may also change while it is away.
let wasLost = false;
connection.subscribe(() => {
  const lost = connection.get() === 'lost';
  if (session.get().is === 'open' && (lost || wasLost)) void checkCaller();
  wasLost = lost;
});

function catchUp() {
  void checkCaller();
  void refreshAll();
}

/** Exchanges a token for a session cookie. The token is not kept. */
export async function signIn(token: string) {
  const { errors } = await post('/auth/session', { token });
  if (errors?.[0]) throw toApiError(errors[0]);
  // If someone else was signed in, the socket and all that was read are still theirs.
  if (session.get().is === 'open') location.reload();
  else await enter();
}

export async function signOut() {
  await post('/auth/logout', {});
  close();
}

async function enter() {
  signedOut.set(false);
  // The cursor is read before any view's query, so no change can fall between the two.
  const cursor = request(CursorDocument, {});
  cursor.catch(() => {}); // it is awaited only for callers who may view something
  const caller = await request(MeDocument, {});
  stopFeed?.();
  connection.set('connecting');
  if (caller.me.canView) stopFeed = startFeed((await cursor).eventCursor, catchUp);
  session.set({ is: 'open', ...caller });
}

/** Finds out who is signed in, after taking any token or sign-in error out of the address. */
export async function openSession() {
  const read = (text: string, key: string) => new URLSearchParams(text.slice(1)).get(key);
  const token = read(location.hash.replaceAll('+', '%2B'), 'token'); // a token may hold a plus, and never a space
  const problem = read(location.hash, 'error');
  if (token || problem) history.replaceState(null, '', location.pathname + location.search);
  else if (session.get().is === 'open') return;
  if (problem) return close(problem);
  try {
    await (token ? signIn(token) : enter());
  } catch (error) {
    if (token || signedOut.get()) close(token ? messageOf(error) : undefined);
    else session.set({ is: 'unreachable', problem: messageOf(error) });
  }
}

export const Caller = createContext<MeQuery['me'] | null>(null);

/** Who is signed in, and what they may do. */
export const useMe = () => use(Caller)!;
