// oxlint-disable-next-line no-restricted-imports -- this file wraps it
import { navigate as go, usePathname } from 'wouter/use-browser-location';

/** The path of the server's public URL, such as /freshet, which the server writes into the page. */
const publicRoot = document.querySelector<HTMLMetaElement>('meta[name=root]')?.content.replace(/\/$/, '') ?? '';

/** What stands before each of the app's paths. It is empty for someone who has come to the server directly, and not through its proxy. */
const root = `${location.pathname}/`.startsWith(`${publicRoot}/`) ? publicRoot : '';

/** Turns one of the app's paths, such as /dags, into the browser's. A query alone stays as it is. */
export const rooted = (path: string) => (path.startsWith('/') ? root + path : path);

const unrooted = (path: string) => path.slice(root.length) || '/';

/** The app's path for the view that is open. */
export const currentPath = () => unrooted(location.pathname);

export const navigate: typeof go = (to, options) => go(rooted(String(to)), options);

/** For wouter's Router. Its own `base` would also be put before a link that is only a query. */
export const useRootedLocation = (): [string, typeof navigate] => [unrooted(usePathname()), navigate];
