import { WhyNoUpdateDocument, type ReasonFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { Chain, useWhy, WHY_LIVENESS } from '@/features/explain/Why';
import { plural } from '@/lib/words';
import { Problem } from '@/ui/Loaded';

/** Each listed run costs a query or two. */
export const LISTED = 6;

const LISTED_ROOTS = 2;

/** Where a person must act for something to go on or, if nowhere, what it is waiting for. */
function Roots({ why, error }: { why?: ReasonFragment[]; error: unknown }) {
  if (!why?.length) return <Problem error={error} />;
  const roots = why.filter((reason) => reason.root);
  return (
    <>
      <Chain reasons={(roots.length ? roots.slice(0, LISTED_ROOTS) : why.slice(-1)).map((reason) => ({ ...reason, depth: 0 }))} />
      {roots.length > LISTED_ROOTS && (
        <p className="small quiet under-mark">And {plural(roots.length - LISTED_ROOTS, 'more root cause')}.</p>
      )}
    </>
  );
}

export function Causes({ runId }: { runId: string }) {
  const { data, error } = useWhy(runId);
  return <Roots why={data?.why} error={error} />;
}

export function DatasetCauses({ uri }: { uri: string }) {
  const { data, error } = useApi(WhyNoUpdateDocument, { uri }, WHY_LIVENESS);
  return <Roots why={data?.dataset?.why} error={error} />;
}
