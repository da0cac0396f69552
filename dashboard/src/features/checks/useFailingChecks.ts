import { useMemo } from 'react';
import { ofKind } from '@/api/feed';
import { FailingChecksDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';

/** The worst state of each dataset that has a check which is not passing, by its URI. */
export function useFailingChecks() {
  const results = useApi(FailingChecksDocument, {}, { refreshOn: ofKind('CHECK_RESULT', 'DATASET_CHANGE') }).data?.failingChecks;
  // The worst come first, and a later entry of a Map replaces an earlier one.
  return useMemo(() => new Map(results?.toReversed().map(({ dataset, state }) => [dataset?.uri, state])), [results]);
}
