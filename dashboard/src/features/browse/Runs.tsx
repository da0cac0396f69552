import { X } from 'lucide-react';
import { request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { BrowseRunsDocument, DagZoneDocument, SortedRunsDocument, type RunKind } from '@/api/generated';
import { useApi, useLive } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { RunActions } from '@/features/actions/Changes';
import { dayAfter } from '@/features/calendar/months';
import { RUN_STATES, runEnded } from '@/lib/states';
import { fromWallClock } from '@/lib/time';
import { oneOf, setFilter, useParams } from '@/lib/url';
import { plural } from '@/lib/words';
import { Filter } from '@/ui/Form';
import { DagLink, RunLink } from '@/ui/links';
import { backwards, List } from '@/ui/List';
import { KindTag, StateLabel, stateOf } from '@/ui/State';
import { Duration, Time } from '@/ui/Time';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';
import { useSorting } from './order';

const KINDS: RunKind[] = ['SCHEDULED', 'MANUAL', 'BACKFILL', 'DATASET', 'TRIGGERED', 'TRACKED'];

function DayBox({ label, param }: { label: string; param: string }) {
  return (
    <label className="line quiet">
      {label}
      <input type="date" value={useParams()[param] ?? ''} onChange={(event) => setFilter({ [param]: event.target.value })} />
    </label>
  );
}

export function Runs() {
  const { dag, state, kind, backfill, from = '', to = '', page } = useParams();
  // The days of one DAG are those of its own zone.
  const ofDag = useApi(DagZoneDocument, { name: dag ?? '' }, { enabled: !!dag && !!(from || to) });
  const chosenZone = zone.useValue();
  const shownZone = ofDag.data?.dag?.timezone ?? chosenZone;
  const isDay = (text: string) => /^[1-8]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
  const where = {
    hasDagWith: dagFilter(dag),
    state: oneOf(state, RUN_STATES),
    canceled: state === 'CANCELED' || (state === 'FAILED' ? false : undefined),
    backfill,
    kind: oneOf(kind, KINDS),
    logicalDateGTE: isDay(from) ? fromWallClock(from, shownZone) : undefined,
    logicalDateLT: isDay(to) ? fromWallClock(dayAfter(to), shownZone) : undefined,
  };
  const sorting = useSorting();
  const read = async (signal: AbortSignal) =>
    sorting
      ? sorting.pageOf((await request(SortedRunsDocument, { where, ...sorting.variables }, signal)).sortedRuns)
      : backwards((await request(BrowseRunsDocument, { where, before: page }, signal)).runs);
  const query = useLive(['runs', where, page, sorting?.variables], read, {
    refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE'),
    keepPrevious: true,
    enabled: !ofDag.isLoading,
  });
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <Filter label="State" param="state" options={[...RUN_STATES, 'CANCELED']} />
        <Filter label="Kind" param="kind" options={KINDS} />
        <DayBox label="From" param="from" />
        <DayBox label="To" param="to" />
        {backfill && (
          <button className="button" title="Show the runs of any backfill, or of none" onClick={() => setFilter({ backfill: null })}>
            Of one backfill
            <X />
          </button>
        )}
      </div>
      <List
        query={query}
        page={(data) => data}
        label="Runs"
        rowKey={(row) => row.id}
        empty="No run matches"
        columns={[
          { name: 'DAG', orderBy: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
          { name: 'Logical date', orderBy: 'LOGICAL_DATE', cell: (row) => <RunLink {...row} /> },
          { name: 'State', orderBy: 'STATE', cell: (row) => <StateLabel state={stateOf(row)} /> },
          {
            name: 'Made by',
            cell: (row) => (
              <span className="line quiet">
                <KindTag kind={row.kind} />
                {row.createdBy}
              </span>
            ),
          },
          { name: 'Started', orderBy: 'STARTED', cell: (row) => <Time at={row.startedAt} /> },
          { name: 'Duration', orderBy: 'DURATION', cell: (row) => <Duration of={row} /> },
          {
            name: 'Note',
            cell: (row) => (
              <span className="quiet" title={row.note}>
                {row.note}
              </span>
            ),
          },
        ]}
        bulk={{
          allowed: (row) => row.dag.canOperate && row.kind !== 'TRACKED',
          actions: (rows, untick) => (
            <RunActions
              what={plural(rows.length, 'run')}
              targets={rows.map(({ id }) => ({ run: id }))}
              onDone={({ run }) => untick(rows.filter(({ id }) => id === run))}
              unfinished={rows.filter((row) => !runEnded(row.state)).map(({ id }) => ({ run: id }))}
            />
          ),
        }}
      />
    </>
  );
}
