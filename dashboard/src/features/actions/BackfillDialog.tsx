import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { request } from '@/api/client';
import { BackfillDocument, type BackfillMutation, type BackfillRedo } from '@/api/generated';
import { dayAfter } from '@/features/calendar/months';
import { navigate } from '@/lib/root';
import { DAY, dayOf, fromWallClock } from '@/lib/time';
import { paths } from '@/lib/url';
import { number, plural } from '@/lib/words';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Check, Field, type Form } from '@/ui/Form';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Mark } from '@/ui/State';
import { clock, Time } from '@/ui/Time';
import { confOf, ParamFields, useDagParams } from './ParamFields';
import './actions.css';

const LISTED = 120;

/** As on the command line, dates are in the DAG's zone, and the last day counts whole. */
export function BackfillDialog({ dag, zone, onClose }: Closable & { dag: string; zone: string }) {
  const params = useDagParams(dag).data?.params;
  const [range, setRange] = useState(() => ({
    from: dayOf(clock.get() - 7 * DAY, zone),
    to: dayOf(clock.get(), zone),
    timed: false,
    redo: 'NONE' as BackfillRedo,
    upstream: false,
  }));
  const { from, to, timed, redo, upstream } = range;
  const send = (dryRun: boolean, form?: Form) =>
    request(BackfillDocument, {
      dag,
      dryRun,
      redo,
      upstream,
      from: fromWallClock(from, zone),
      to: timed ? fromWallClock(to, zone) : new Date(Date.parse(fromWallClock(dayAfter(to), zone)) - 1000).toISOString(),
      downstream: form?.checked('downstream') ?? true,
      maxActiveRuns: Number(form?.text('limit')) || undefined,
      conf: form && confOf(form, params, zone),
    });
  // A year is below 1900 while it is being typed.
  const given = from >= '1900' && to >= from;
  const preview = useQuery({ queryKey: ['preview', dag, range], queryFn: () => send(true), enabled: given, gcTime: 0 });
  const count = preview.data?.backfill.flatMap((plan) => plan.dates).filter(({ action }) => action !== 'KEEP').length ?? 0;
  const submit = async (form: Form) => {
    await send(false, form);
    navigate(paths.dag(dag, 'backfills'));
  };
  const bind = (key: 'from' | 'to' | 'redo') => ({
    value: range[key],
    onChange: (event: { target: { value: string } }) => setRange({ ...range, [key]: event.target.value }),
  });
  const retime = (day: string, time: string) => day && day.slice(0, 10) + (timed ? '' : time);
  const dates = { type: timed ? 'datetime-local' : 'date', max: timed ? '9000-12-31T23:59' : '9000-12-31', required: true };
  return (
    <FormDialog
      title={`Backfill ${dag}`}
      confirm={count ? `Start ${plural(count, 'run')}` : 'Start'}
      disabled={!count}
      submit={submit}
      zone={zone}
      onClose={onClose}
    >
      <div className="pair">
        <Field label={`From (${zone})`}>
          <input key={dates.type} {...dates} {...bind('from')} />
        </Field>
        <Field label={`To (${zone})`}>
          <input key={dates.type} {...dates} {...bind('to')} />
        </Field>
        <Field label="Existing runs">
          <select {...bind('redo')}>
            <option value="NONE">Keep them</option>
            <option value="FAILED">Redo those that failed</option>
            <option value="ALL">Redo them all</option>
          </select>
        </Field>
        <Field label="Runs at once">
          <input name="limit" type="number" min={1} placeholder="As the DAG allows" />
        </Field>
        <Check
          label="Also fill upstream DAGs"
          checked={range.upstream}
          onChange={(event) => setRange({ ...range, upstream: event.target.checked })}
        />
        <Check label="Let its datasets start consumers" name="downstream" defaultChecked />
        <Check
          label="Choose times of day"
          checked={timed}
          onChange={() => setRange({ ...range, timed: !timed, from: retime(from, 'T00:00'), to: retime(to, 'T23:59') })}
        />
      </div>
      <Scroll className="preview stack tight">
        {given ? (
          <Loaded query={preview}>{({ backfill }) => backfill.map((plan) => <Plan key={plan.dag} plan={plan} zone={zone} />)}</Loaded>
        ) : (
          <p className="quiet">Give a range that does not end before it starts.</p>
        )}
      </Scroll>
      {params && <ParamFields params={params} zone={zone} />}
    </FormDialog>
  );
}

function Plan({ plan: { dag, dates }, zone }: { plan: BackfillMutation['backfill'][number]; zone: string }) {
  const count = (action: string) => number(dates.filter((date) => date.action === action).length);
  const touched = dates.filter(({ action }) => action !== 'KEEP');
  return (
    <div className="stack tight">
      <p>
        <b>{dag}</b>: {count('CREATE')} new, {count('REDO')} redone, {count('KEEP')} kept
      </p>
      <ul className="chips">
        {touched.slice(0, LISTED).map(({ start, existing }) => (
          <li key={start} className="line">
            <Mark state={existing ?? 'NONE'} />
            <Time at={start} zone={zone} />
          </li>
        ))}
      </ul>
      {touched.length > LISTED && <p className="quiet">And {number(touched.length - LISTED)} more.</p>}
    </div>
  );
}
