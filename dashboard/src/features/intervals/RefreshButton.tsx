import { useQuery } from '@tanstack/react-query';
import { RefreshCw } from 'lucide-react';
import { useState } from 'react';
import { request } from '@/api/client';
import { RefreshDatasetDocument, type RefreshDatasetMutation } from '@/api/generated';
import { dayAfter } from '@/features/calendar/months';
import { DAY, dayOf, fromWallClock } from '@/lib/time';
import { number, plural } from '@/lib/words';
import { FormDialog, Opener, type Closable } from '@/ui/Dialog';
import { Field } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Table } from '@/ui/Table';
import { clock, Interval } from '@/ui/Time';
import { useShownMonths } from './IntervalCalendar';
import { IntervalTag } from './parts';
import '@/features/actions/actions.css';

const LISTED = 120;

export const RefreshButton = ({ uri }: { uri: string }) => (
  <Opener label="Refresh" icon={RefreshCw}>
    {(close) => <RefreshDialog uri={uri} onClose={close} />}
  </Opener>
);

/** It begins with the day that is chosen in the calendar, or else with the past week. */
function RefreshDialog({ uri, onClose }: Closable & { uri: string }) {
  const { shownZone, chosen, today } = useShownMonths();
  const [range, setRange] = useState(() => ({
    from: `${chosen ?? dayOf(clock.get() - 7 * DAY, shownZone)}T00:00`,
    to: `${chosen ? dayAfter(chosen) : today}T00:00`,
  }));
  const send = (dryRun: boolean) =>
    request(RefreshDatasetDocument, { uri, dryRun, from: fromWallClock(range.from, shownZone), to: fromWallClock(range.to, shownZone) });
  const given = !!range.from && range.to > range.from;
  const preview = useQuery({ queryKey: ['refresh preview', uri, range], queryFn: () => send(true), enabled: given, gcTime: 0 });
  const count = preview.data?.refreshDataset.steps.length ?? 0;
  const bind = (key: 'from' | 'to') => ({
    value: range[key],
    onChange: (event: { target: { value: string } }) => setRange({ ...range, [key]: event.target.value }),
  });
  return (
    <FormDialog
      title={`Refresh ${uri}`}
      confirm={count ? `Start ${plural(count, 'run')}` : 'Start'}
      disabled={!count}
      submit={async () => void (await send(false))}
      onClose={onClose}
    >
      <div className="pair">
        <Field label={`From (${shownZone})`}>
          <input type="datetime-local" required {...bind('from')} />
        </Field>
        <Field label={`Up to (${shownZone})`}>
          <input type="datetime-local" required {...bind('to')} />
        </Field>
      </div>
      <Scroll className="preview stack tight">
        {given ? (
          <Loaded query={preview}>{({ refreshDataset }) => <Plan {...refreshDataset} />}</Loaded>
        ) : (
          <p className="quiet">Give a period that ends after it starts.</p>
        )}
      </Scroll>
    </FormDialog>
  );
}

function Plan({ steps, unmade, underWay }: RefreshDatasetMutation['refreshDataset']) {
  if (!steps.length && !unmade.length && !underWay) return <p>All of it is present.</p>;
  return (
    <>
      {unmade.slice(0, LISTED).map((one, index) => (
        <p key={index} role="note" className="bad">
          <Interval {...one} />: {one.message}
        </p>
      ))}
      {underWay > 0 && <p>It relies on {plural(underWay, 'run')} already under way.</p>}
      {steps.length > 0 && (
        <Table
          label="Runs of the refresh"
          rows={steps.slice(0, LISTED)}
          rowKey={(row) => row.runId ?? `${row.dagName} ${row.start} ${row.end}`}
          empty="Nothing to start"
          columns={[
            { name: 'DAG', cell: (row) => row.dagName },
            { name: 'Interval', cell: (row) => <Interval {...row} /> },
            { name: 'Why', cell: (row) => <IntervalTag state={row.cause} /> },
            {
              name: 'What',
              cell: (row) => (
                <span title={row.tasks.join(', ')}>
                  {{ CREATE: 'New run', FOLLOW: 'Started by upstream', REDO: `Redo ${plural(row.tasks.length, 'task')}` }[row.action]}
                </span>
              ),
            },
          ]}
        />
      )}
      {steps.length > LISTED && <p className="quiet">And {number(steps.length - LISTED)} more.</p>}
    </>
  );
}
