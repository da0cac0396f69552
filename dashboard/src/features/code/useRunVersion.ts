import { RunVersionDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';

/** The version of its DAG that a run has, which a clear may change. */
export function useRunVersion(id = '') {
  const node = useApi(RunVersionDocument, { id }, { enabled: !!id, refreshOn: ({ kind, runId }) => kind === 'RUN_CHANGE' && runId === id })
    .data?.node;
  return node?.__typename === 'DagRun' ? node.version : undefined;
}
