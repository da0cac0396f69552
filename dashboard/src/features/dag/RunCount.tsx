import { oneOf, setFilter, useParams } from '@/lib/url';

const RUN_COUNTS = ['25', '50', '100', '365'];

export function RunCount({ value }: { value: number }) {
  return (
    <select aria-label="How many runs" value={value} onChange={(event) => setFilter({ runs: event.target.value })}>
      {RUN_COUNTS.map((count) => (
        <option key={count} value={count}>
          {count} runs
        </option>
      ))}
    </select>
  );
}

export const useRunCount = () => Number(oneOf(useParams().runs, RUN_COUNTS) ?? 25);
