import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { request } from '@/api/client';
import { BackfillDocument, type BackfillMutation, type BackfillRedo } from '@/api/generated';
import { zone } from '@/app/preferences';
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

export function BackfillDialog({ dag, onClose }: Closable & { dag: string }) {
  const shownZone = zone.useValue();
  const params = useDagParams(dag).data?.params;
  const [range, setRange] = useState(() => ({
    from: `${dayOf(clock.get() - 7 * DAY, shownZone)}T00:00`,
    to: `${dayOf(clock.get(), shownZone)}T00:00`,
    redo: 'NONE' as BackfillRedo,
    upstream: false,
  }));
  const [confForm, setConfForm] = useState<Form>();
  const send = (dryRun: boolean, form?: Form) =>
    request(BackfillDocument, {
      ...range,
      dag,
      dryRun,
      from: fromWallClock(range.from, shownZone),
      to: fromWallClock(range.to, shownZone),
      downstream: form?.checked('downstream') ?? true,
      maxActiveRuns: Number(form?.text('limit')) || undefined,
      conf: form && confOf(form, params),
    });
  const confTexts = ['conf', ...(params ?? []).map(({ name }) => `param.${name}`)].map((name) => confForm?.raw(name));
  const preview = useQuery({
    queryKey: ['preview', dag, range, confTexts],
    queryFn: () => send(true, confForm),
    enabled: !!(range.from && range.to),
    gcTime: 0,
  });
  const count = preview.data?.backfill.flatMap((plan) => plan.dates).filter(({ action }) => action !== 'KEEP').length ?? 0;
  const submit = async (form: Form) => {
    await send(false, form);
    navigate(paths.dag(dag, 'backfills'));
  };
  const bind = (key: 'from' | 'to' | 'redo') => ({
    value: range[key],
    onChange: (event: { target: { value: string } }) => setRange({ ...range, [key]: event.target.value }),
  });
  return (
    <FormDialog
      title={`Backfill ${dag}`}
      confirm={count ? `Start ${plural(count, 'run')}` : 'Start'}
      disabled={!count}
      submit={submit}
      onChange={setConfForm}
      onClose={onClose}
    >
      <div className="pair">
        <Field label={`From (${shownZone})`}>
          <input type="datetime-local" required {...bind('from')} />
        </Field>
        <Field label={`To (${shownZone})`}>
          <input type="datetime-local" required {...bind('to')} />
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
      </div>
      <Scroll className="preview stack tight">
        {range.from && range.to ? (
          <Loaded query={preview}>{({ backfill }) => backfill.map((plan) => <Plan key={plan.dag} plan={plan} />)}</Loaded>
        ) : (
          <p className="quiet">Give both ends of the range.</p>
        )}
      </Scroll>
      {params && <ParamFields params={params} />}
    </FormDialog>
  );
}

function Plan({ plan: { dag, dates } }: { plan: BackfillMutation['backfill'][number] }) {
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
            <Time at={start} />
          </li>
        ))}
      </ul>
      {touched.length > LISTED && <p className="quiet">And {number(touched.length - LISTED)} more.</p>}
    </div>
  );
}
