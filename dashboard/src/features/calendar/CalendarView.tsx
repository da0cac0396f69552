import { ChevronLeft, ChevronRight } from 'lucide-react';
import { Link } from 'wouter';
import { CalendarDocument, type DagFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { dayOf, fromWallClock } from '@/lib/time';
import { setParams, useParams, withParams } from '@/lib/url';
import { number } from '@/lib/words';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { clock } from '@/ui/Time';
import { dayAfter, monthsUpTo } from './months';
import './calendar.css';

const showLatest = (months: HTMLElement | null) => months?.scrollIntoView({ block: 'end' });

export default function CalendarView({ dag: { name, timezone } }: { dag: DagFragment }) {
  const back = Math.min(Math.trunc(Number(useParams().back)) || 0, 100);
  const today = dayOf(clock.get(), timezone);
  const months = monthsUpTo(today, Math.max(back, -100));
  const days = months.flatMap((month) => month.days);
  const range = { from: fromWallClock(days[0]!, timezone), to: fromWallClock(dayAfter(days.at(-1)!), timezone) };
  const query = useApi(
    CalendarDocument,
    { name, zone: timezone, ...range, firstYear: Number(days[0]!.slice(0, 4)), lastYear: Number(days.at(-1)!.slice(0, 4)) },
    { refreshOn: ({ kind, dagName }) => kind === 'RUN_STATE' && dagName === name },
  );
  const tallies = query.data?.dag?.calendar.map((tally) => ({ ...tally, failed: tally.failed - tally.canceled })) ?? [];
  const byDay = new Map(tallies.map((tally) => [dayOf(tally.start, timezone), tally]));
  const { first = [], last = [] } = query.data?.dag?.currentVersion ?? {};
  const daysOff = new Map([...first, ...last].map(({ date, reason }) => [date, `${date} is a day off: ${reason}`]));
  const sum = (key: 'succeeded' | 'failed') => number(tallies.reduce((total, tally) => total + tally[key], 0));

  const drawDay = (day: string) => {
    const tally = byDay.get(day);
    const common = { className: 'day', 'aria-current': day === today ? ('date' as const) : undefined, children: Number(day.slice(8)) };
    if (!tally) return <span key={day} {...common} data-outcome={daysOff.has(day) ? 'off' : undefined} title={daysOff.get(day)} />;
    const { active, succeeded, failed, canceled } = tally;
    const label = `${day}: ${succeeded} succeeded, ${failed} failed${canceled ? `, ${canceled} canceled` : ''}${active ? `, ${active} under way` : ''}`;
    const outcome = failed ? (succeeded ? 'mixed' : 'failed') : active ? 'active' : succeeded ? 'succeeded' : 'canceled';
    return (
      <Link
        key={day}
        {...common}
        data-outcome={outcome}
        aria-label={label}
        title={label}
        href={`/browse/runs${withParams('', { dag: name, from: day, to: day })}`}
      />
    );
  };
  return (
    <div className="fill">
      <div className="toolbar">
        <button className="button" onClick={() => setParams({ back: back + 1 || null })}>
          <ChevronLeft />
          Earlier
        </button>
        <button className="button" onClick={() => setParams({ back: back - 1 || null })}>
          Later
          <ChevronRight />
        </button>
        <span className="grow quiet">
          {sum('succeeded')} succeeded and {sum('failed')} failed, by logical date in {timezone}
        </span>
        <ul className="row small quiet legend" aria-label="Legend">
          {Object.entries({
            succeeded: 'Succeeded',
            mixed: 'Some failed',
            failed: 'Failed',
            canceled: 'Canceled',
            active: 'Under way',
            ...(daysOff.size > 0 && { off: 'Day off' }),
          }).map(([outcome, text]) => (
            <li key={outcome} className="line">
              <i className="day" data-outcome={outcome} />
              {text}
            </li>
          ))}
        </ul>
      </div>
      <Loaded query={query}>
        {() => (
          <Scroll>
            <div className="months" ref={showLatest}>
              {months.map((month) => (
                <div key={month.name} className="month">
                  <h2>{month.name}</h2>
                  {[...'MTWTFSS'].map((letter, index) => (
                    <small key={index} aria-hidden>
                      {letter}
                    </small>
                  ))}
                  {month.blanks > 0 && <span style={{ gridColumn: `span ${month.blanks}` }} />}
                  {month.days.map(drawDay)}
                </div>
              ))}
            </div>
          </Scroll>
        )}
      </Loaded>
    </div>
  );
}
