import { ChevronLeft, ChevronRight } from 'lucide-react';
import { Link, useSearch } from 'wouter';
import { request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { DatasetIntervalsDocument, type DatasetIntervalsQuery } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { dayAfter, monthsUpTo } from '@/features/calendar/months';
import { dayOf, fromWallClock } from '@/lib/time';
import { paths, setParams, useParams, withParams } from '@/lib/url';
import { number, sentence } from '@/lib/words';
import { Loaded } from '@/ui/Loaded';
import { Card } from '@/ui/Page';
import { Table } from '@/ui/Table';
import { clock, Interval } from '@/ui/Time';
import { byDay, dueBy, INTERVAL_STATES, worstOf } from './days';
import { IntervalTag } from './parts';
import '@/features/calendar/calendar.css';
import './intervals.css';

type Piece = NonNullable<DatasetIntervalsQuery['dataset']>['intervals'][number];

const MONTHS = 3;

/** The months that a dataset's page shows, and the day that is chosen among them. */
export function useShownMonths() {
  const shownZone = zone.useValue();
  const params = useParams();
  const back = Math.min(Math.max(Math.trunc(Number(params.back)) || 0, 0), 399);
  const today = dayOf(clock.get(), shownZone);
  const perYear = 12 / MONTHS;
  const end = 12 - (back % perYear) * MONTHS;
  const months = monthsUpTo(today, Math.floor(back / perYear)).slice(end - MONTHS, end);
  const days = months.flatMap((month) => month.days).filter((day) => day <= today);
  return { shownZone, back, today, months, days, chosen: days.find((day) => day === params.day) };
}

export function IntervalCalendar({ uri }: { uri: string }) {
  const { shownZone, back, today, months, days, chosen } = useShownMonths();
  const search = useSearch();
  // Each month is asked for apart, so that even a dataset that is written every minute stays within the server's limit.
  const starts = months.map((month) => fromWallClock(month.days[0]!, shownZone));
  const end = fromWallClock(dayAfter(days.at(-1)!), shownZone);
  const query = useLive(
    ['intervals', uri, starts, end],
    async (signal) => {
      const now = new Date(Math.min(Date.parse(end), Date.now())).toISOString();
      const answers = await Promise.all(
        starts.map((from, index) => request(DatasetIntervalsDocument, { uri, from, to: starts[index + 1] ?? now }, signal)),
      );
      const all = answers.flatMap(({ dataset }) => dataset?.intervals ?? []);
      return dueBy([...new Map(all.map((piece) => [`${piece.start} ${piece.end}`, piece])).values()], Date.now());
    },
    { refreshOn: ofKind('DATASET_UPDATE', 'RUN_STATE', 'RUN_CHANGE', 'DAG_CHANGE', 'BACKFILL_STATE'), every: 60_000 },
  );
  const drawDay = (day: string, pieces: Piece[] = []) => {
    const common = { className: 'day', 'aria-current': day === today ? ('date' as const) : undefined, children: Number(day.slice(8)) };
    if (!pieces.length) return <span key={day} {...common} />;
    const label = `${day}: ${tally(pieces)}`;
    return (
      <Link
        key={day}
        {...common}
        data-interval={worstOf(pieces)}
        data-chosen={day === chosen}
        aria-label={label}
        title={label}
        href={`/datasets/view${withParams(search, { day: day === chosen ? null : day })}`}
      />
    );
  };
  return (
    <Card
      title="Intervals"
      padded
      aside={
        <span className="row">
          <button className="button icon" aria-label="Earlier" title="Earlier" onClick={() => setParams({ back: back + 1, day: null })}>
            <ChevronLeft />
          </button>
          <button
            className="button icon"
            aria-label="Later"
            title="Later"
            disabled={!back}
            onClick={() => setParams({ back: back - 1 || null, day: null })}
          >
            <ChevronRight />
          </button>
        </span>
      }
    >
      <Loaded query={query}>
        {(pieces) => {
          const filed = byDay(pieces, days, shownZone);
          return (
            <div className="intervals stack">
              <div className="months">
                {months.map((month) => (
                  <div key={month.name} className="month">
                    <h3>{month.name}</h3>
                    {[...'MTWTFSS'].map((letter, index) => (
                      <small key={index} aria-hidden>
                        {letter}
                      </small>
                    ))}
                    {month.blanks > 0 && <span style={{ gridColumn: `span ${month.blanks}` }} />}
                    {month.days.map((day) => drawDay(day, filed.get(day)))}
                  </div>
                ))}
              </div>
              <ul className="row small quiet legend" aria-label="Legend">
                {INTERVAL_STATES.map((state) => (
                  <li key={state} className="line">
                    <i className="day" data-interval={state} />
                    {sentence(state)}
                  </li>
                ))}
                <li>{pieces.length ? `${tally(pieces)}, by day in ${shownZone}` : 'No interval lies in these months'}</li>
              </ul>
              {chosen && <Pieces day={chosen} pieces={filed.get(chosen) ?? []} />}
            </div>
          );
        }}
      </Loaded>
    </Card>
  );
}

const tally = (pieces: Piece[]) =>
  INTERVAL_STATES.flatMap((state) => {
    const count = pieces.filter((piece) => piece.state === state).length;
    return count ? `${number(count)} ${state.toLowerCase()}` : [];
  }).join(', ');

function Pieces({ day, pieces }: { day: string; pieces: Piece[] }) {
  return (
    <Table
      label={`Intervals of ${day}`}
      rows={pieces}
      rowKey={(row) => `${row.start} ${row.end}`}
      empty="No interval lies in this day"
      columns={[
        { name: 'Interval', cell: (row) => <Interval {...row} /> },
        { name: 'State', cell: (row) => <IntervalTag state={row.state} /> },
        { name: 'Run', cell: (row) => row.runId && <Link href={paths.run(row.runId)}>{row.dagName}</Link> },
      ]}
    />
  );
}
