import { plural } from '@/lib/words';

/** Says in a few words which days a schedule leaves out. */
export function DaysOff({ version: { holidays, skipDates } }: { version: { holidays: string[]; skipDates: string[] } }) {
  const parts = [
    holidays.length > 0 && `${holidays.join(', ')} holidays`,
    skipDates.length > 0 && plural(skipDates.length, 'skipped date'),
  ];
  const text = parts.filter(Boolean).join(' and ');
  return text && <span title={skipDates.join(', ')}>· except {text}</span>;
}
