import { ofKind } from '@/api/feed';
import { BrowseRunsDocument, type RunKind } from '@/api/generated';
import { useApi } from '@/api/hooks';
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
import { KindTag, StateLabel } from '@/ui/State';
import { Duration, Time } from '@/ui/Time';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';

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
  const { dag, state, kind, from = '', to = '', page } = useParams();
  const shownZone = zone.useValue();
  const isDay = (text: string) => /^[1-8]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
  const where = {
    hasDagWith: dagFilter(dag),
    state: oneOf(state, RUN_STATES),
    kind: oneOf(kind, KINDS),
    logicalDateGTE: isDay(from) ? fromWallClock(from, shownZone) : undefined,
    logicalDateLT: isDay(to) ? fromWallClock(dayAfter(to), shownZone) : undefined,
  };
  const query = useApi(BrowseRunsDocument, { where, before: page }, { refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE'), keepPrevious: true });
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <Filter label="State" param="state" options={RUN_STATES} />
        <Filter label="Kind" param="kind" options={KINDS} />
        <DayBox label="From" param="from" />
        <DayBox label="To" param="to" />
      </div>
      <List
        query={query}
        page={({ runs }) => backwards(runs)}
        label="Runs"
        rowKey={(row) => row.id}
        empty="No run matches"
        columns={[
          { name: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
          { name: 'Logical date', cell: (row) => <RunLink {...row} /> },
          { name: 'State', cell: (row) => <StateLabel state={row.state} /> },
          {
            name: 'Made by',
            cell: (row) => (
              <span className="line quiet">
                <KindTag kind={row.kind} />
                {row.createdBy}
              </span>
            ),
          },
          { name: 'Started', cell: (row) => <Time at={row.startedAt} /> },
          { name: 'Duration', cell: (row) => <Duration of={row} /> },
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
          actions: (rows) => (
            <RunActions
              what={plural(rows.length, 'run')}
              targets={rows.map(({ id }) => ({ run: id }))}
              unfinished={rows.filter((row) => !runEnded(row.state)).map(({ id }) => ({ run: id }))}
            />
          ),
        }}
      />
    </>
  );
}
