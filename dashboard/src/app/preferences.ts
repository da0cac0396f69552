import { createStore } from '@/lib/store';

/** A choice that this browser remembers. The first that is allowed is the default. */
function preference<T extends string>(name: string, allowed: readonly [T, ...T[]]) {
  const key = `freshet.${name}`;
  const saved = localStorage.getItem(key);
  const store = createStore(allowed.find((one) => one === saved) ?? allowed[0]);
  store.subscribe(() => localStorage.setItem(key, store.get()));
  return store;
}

export const THEMES = ['system', 'light', 'dark'] as const;
export const theme = preference('theme', THEMES);

const showTheme = () => (document.documentElement.dataset.theme = theme.get());
theme.subscribe(showTheme);
showTheme();

export const logTimes = preference('log times', ['on', 'off']);

export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
export const ZONES = Intl.supportedValuesOf('timeZone');
export const zone = preference<string>('zone', ['UTC', LOCAL_ZONE, ...ZONES]);
