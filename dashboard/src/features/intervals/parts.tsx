import type { IntervalState } from '@/api/generated';
import { sentence } from '@/lib/words';

const LOOKS = { PRESENT: 'tag good', STALE: 'tag warn', FAILED: 'tag bad', RUNNING: 'tag', MISSING: 'tag' };

export const IntervalTag = ({ state }: { state: IntervalState }) => <span className={LOOKS[state]}>{sentence(state)}</span>;
