import { Chain, useWhy } from '@/features/explain/Why';
import { Problem } from '@/ui/Loaded';

/** Each listed run costs a query or two. */
export const LISTED = 6;

/** Where a person must act for a run to go on or, if nowhere, what it is waiting for. */
export function Causes({ runId }: { runId: string }) {
  const { data, error } = useWhy(runId);
  if (!data) return <Problem error={error} />;
  const roots = data.why.filter((reason) => reason.root);
  return <Chain reasons={(roots.length ? roots.slice(0, 2) : data.why.slice(-1)).map((reason) => ({ ...reason, depth: 0 }))} />;
}
