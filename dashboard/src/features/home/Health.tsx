import { Link } from 'wouter';
import { HealthDocument, type HealthQuery } from '@/api/generated';
import { ofKind } from '@/api/feed';
import { useApi } from '@/api/hooks';
import { paths } from '@/lib/url';
import { plural } from '@/lib/words';
import { Loaded } from '@/ui/Loaded';
import { Card } from '@/ui/Page';
import { Meter } from '@/ui/State';
import { Ago } from '@/ui/Time';

const LISTED = 5;

export function Health() {
  const query = useApi(HealthDocument, {}, { refreshOn: ofKind('SETTING_CHANGE', 'TASK_STATE'), every: 15_000 });
  return (
    <Card title="Health" aside={<Link href="/admin/runners">Runners</Link>}>
      <Loaded query={query}>{(health) => <Parts {...health} />}</Loaded>
    </Card>
  );
}

function Parts({ leader, runners, pools }: HealthQuery) {
  const alive = runners.filter((runner) => runner.alive);
  const sum = (count: (runner: (typeof runners)[number]) => number) => alive.reduce((total, runner) => total + count(runner), 0);
  return (
    <ul className="items">
      <li className="row">
        <span className="grow clip">
          Scheduler <span className="quiet">{leader}</span>
        </span>
        {leader ? <span className="tag good">Leading</span> : <span className="tag bad">None leads: nothing will start</span>}
      </li>
      <li className="row">
        <span className="grow">{plural(alive.length, 'live runner')}</span>
        {alive.length ? (
          <Meter used={sum((runner) => runner.taskInstances.length)} of={sum((runner) => runner.slots)} />
        ) : (
          <span className="tag bad">No task can run</span>
        )}
      </li>
      {runners
        .filter((runner) => !runner.alive)
        .slice(0, LISTED)
        .map(({ name, seenAt }) => (
          <li key={name} className="row">
            <span className="grow clip">Runner {name}</span>
            <span className="tag warn">
              Last seen <Ago at={seenAt} />
            </span>
          </li>
        ))}
      {pools
        .toSorted((a, b) => b.waiting - a.waiting || b.used - a.used)
        .slice(0, LISTED)
        .map(({ name, used, slots, waiting }) => (
          <li key={name} className="row">
            <span className="grow clip">
              Pool{' '}
              <Link className="underlined" href={paths.pool(name)}>
                {name}
              </Link>
            </span>
            {waiting > 0 && <span className="tag warn">{waiting} waiting</span>}
            <Meter used={used} of={slots} />
          </li>
        ))}
    </ul>
  );
}
