import { useMemo } from 'react';
import { useSearch } from 'wouter/use-browser-location';
import { currentPath, navigate } from './root';

export type Params = Record<string, string | number | null | undefined>;

/** Applies changes to a query string. An empty value removes its key. */
export function withParams(search: string, changes: Params): string {
  const params = new URLSearchParams(search);
  for (const [key, value] of Object.entries(changes)) {
    if (value == null || value === '') params.delete(key);
    else params.set(key, String(value));
  }
  return params.size ? `?${params}` : '';
}

/** The view's selection and filters, which live in the address. */
export function useParams(): Partial<Record<string, string>> {
  const search = useSearch();
  return useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
}

export function setParams(changes: Params, options?: { replace: boolean }) {
  navigate(currentPath() + withParams(location.search, changes), options);
}

/** Changes a filter, which also goes back to the first page. */
export const setFilter = (changes: Params) => setParams({ ...changes, page: null }, { replace: true });

/** Reads a parameter that must be one of a closed set. */
export function oneOf<T extends string>(value: string | undefined, allowed: readonly T[]): T | undefined {
  return allowed.find((one) => one === value);
}

/** A set of names kept in one parameter. Task and group names hold no comma. */
export const namesIn = (value = '') => new Set(value.split(',').filter(Boolean));

export function toggled(names: ReadonlySet<string>, name: string): string {
  return (names.has(name) ? [...names].filter((one) => one !== name) : [...names, name]).join(',');
}

export const paths = {
  dag: (name: string, view = '', params: Params = {}) => `/dags/${encodeURIComponent(name)}${view && `/${view}`}${withParams('', params)}`,
  run: (id: string) => `/runs/${id}`,
  task: (id: string) => `/tasks/${id}`,
  dataset: (uri: string) => `/datasets/view${withParams('', { uri })}`,
  job: (name: string, run?: string) => `/jobs/view${withParams('', { name, run })}`,
  pool: (name: string) => `/admin/pools${withParams('', { pool: name })}`,
  lineage: (params: Params) => `/lineage${withParams('', params)}`,
};
