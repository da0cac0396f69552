import type { CheckFragment, CheckState } from '@/api/generated';
import { sentence } from '@/lib/words';
import type { Column } from '@/ui/Table';

const TONES = { PASSED: 'good', WARNED: 'warn', FAILED: 'bad' } as const satisfies Record<CheckState, string>;

export const CHECK_SUMMARIES = { PASSED: 'Checks passed', WARNED: 'A check warned', FAILED: 'A check failed' } as const;

/** The worst state among a dataset's checks. */
export const ChecksTag = ({ state }: { state: CheckState }) => <span className={`tag ${TONES[state]}`}>{CHECK_SUMMARIES[state]}</span>;

export const RESULT_COLUMN: Column<CheckFragment> = {
  name: 'Result',
  cell: ({ state, message }) => (
    <>
      <span className={`tag ${TONES[state]}`}>{sentence(state)}</span>
      {message && <p className="wrap quiet">{message}</p>}
    </>
  ),
};
