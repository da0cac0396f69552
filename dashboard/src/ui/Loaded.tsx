import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, Waves, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { ApiError, isUnanswered } from '@/api/client';
import { messageOf } from '@/lib/words';

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({ title, icon: Icon = Waves, children }: { title: string; icon?: LucideIcon; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <b>{title}</b>
      {children && <div>{children}</div>}
    </div>
  );
}

/** An error in line with other content; nothing if there is none. */
export function Problem({ error }: { error: unknown }) {
  return error ? (
    <p className="problem" role="alert">
      {messageOf(error)}
    </p>
  ) : null;
}

const TITLES: Record<string, string> = {
  NOT_FOUND: 'Not found',
  FORBIDDEN: 'You may not see this',
  UNREACHABLE: 'No answer from the server',
};

export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div className="empty" role="alert">
      <CircleAlert className="bad" />
      <b>{(error instanceof ApiError && TITLES[error.code]) || 'This could not be shown'}</b>
      <div>{error.message}</div>
      <button className="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

/** Shows a query's data, or that it is loading or has failed. Data that is already there outlives a lost connection. */
export function Loaded<Data>({ query, children }: { query: UseQueryResult<Data>; children: (data: Data) => ReactNode }) {
  const { data, error } = query;
  if (error && !(isUnanswered(error) && data !== undefined)) return <Failure error={error} retry={() => void query.refetch()} />;
  return data === undefined ? <Loading /> : children(data);
}
