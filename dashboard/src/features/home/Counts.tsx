import { Link } from 'wouter';
import { type PulseQuery } from '@/api/generated';
import { zone } from '@/app/preferences';
import { formatTime } from '@/lib/time';
import { number } from '@/lib/words';
import type { State } from '@/ui/State';

function Count({ name, count, href, state }: { name: string; count: number; href: string; state?: State }) {
  return (
    <Link href={href} className="count">
      <span className="line quiet">
        {state && <i className="mark" data-state={state} />}
        {name}
      </span>
      <b>{number(count)}</b>
    </Link>
  );
}

export function Counts({ pulse }: { pulse: PulseQuery }) {
  const shownZone = zone.useValue();
  const { truncated } = pulse.activity;
  const hours = pulse.activity.hours.map((hour) => ({ ...hour, failed: hour.failed - hour.canceled }));
  const sum = (key: 'succeeded' | 'failed') => number(hours.reduce((total, hour) => total + hour[key], 0));
  const tallest = Math.max(1, ...hours.map(({ active, succeeded, failed, canceled }) => active + succeeded + failed + canceled));
  return (
    <>
      <Count name="DAGs" count={pulse.dags.totalCount} href="/dags" />
      <Count name="Running" state="RUNNING" count={pulse.running.totalCount} href="/browse/runs?state=RUNNING" />
      <Count name="Queued" state="QUEUED" count={pulse.queued.totalCount} href="/browse/runs?state=QUEUED" />
      <Count name="Waiting" state="WAITING" count={pulse.waiting.totalCount} href="/browse/runs?state=WAITING" />
      <figure className="activity">
        <figcaption className="row quiet">
          <span className="grow">{truncated ? 'The latest runs' : 'Runs in the last 24 hours'}</span>
          {sum('succeeded')} succeeded, {sum('failed')} failed
        </figcaption>
        <div>
          {hours.map(({ start, active, succeeded, failed, canceled }) => (
            <span
              key={start}
              title={`${formatTime(start, shownZone)}: ${succeeded} succeeded, ${failed} failed, ${canceled} canceled, ${active} under way`}
            >
              {Object.entries({ SUCCESS: succeeded, FAILED: failed, CANCELED: canceled, RUNNING: active }).map(
                ([state, count]) => count > 0 && <i key={state} data-state={state} style={{ height: `${(count / tallest) * 100}%` }} />,
              )}
            </span>
          ))}
        </div>
      </figure>
    </>
  );
}
