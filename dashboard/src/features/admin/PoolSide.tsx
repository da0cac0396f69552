import { Link } from 'wouter';
import { found, request } from '@/api/client';
import { PoolUsersDocument, type PoolUserFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { paths, setParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { Capped } from '@/ui/Capped';
import { DagLink, RunLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Scroll, Side } from '@/ui/Page';
import { Meter } from '@/ui/State';
import { Ago } from '@/ui/Time';
import { CAPACITY } from './liveness';

function Users({
  title,
  users,
  total,
  since,
}: {
  title: string;
  users: PoolUserFragment[];
  total?: number;
  since: 'startedAt' | 'scheduledAt';
}) {
  return (
    <section className="stack tight" aria-label={title}>
      <h3>{title}</h3>
      {!users.length && <p className="quiet">None that you may see.</p>}
      <Capped of={users} first={25} total={total} className="stack tight">
        {(one) => (
          <li key={one.id} className="row wrap">
            <DagLink name={one.run.dag.name} />
            <Link href={paths.task(one.id)}>{instanceName(one)}</Link>
            <RunLink {...one.run} />
            <span className="grow" />
            <span className="small quiet">
              <Ago at={one[since]} />
            </span>
          </li>
        )}
      </Capped>
    </section>
  );
}

/** The server lists this many holders, and as many waiters. */
const MOST_LISTED = 100;

export function PoolSide({ name }: { name: string }) {
  const query = useLive(
    ['pool', name],
    async (signal) => found((await request(PoolUsersDocument, { name }, signal)).pool, 'pool'),
    CAPACITY,
  );
  return (
    <Side title={`Pool ${name}`} onClose={() => setParams({ pool: null })}>
      <Loaded query={query}>
        {({ holders, waiters, used, slots, waiting }) => (
          <Scroll className="scroll stack pad">
            <Meter used={used} of={slots} />
            {used > 0 && <Users title="Holding its slots" users={holders} since="startedAt" />}
            {holders.length === MOST_LISTED && <p className="small quiet">These are the {MOST_LISTED} oldest.</p>}
            {waiting > 0 && <Users title="Waiting" users={waiters} total={waiting} since="scheduledAt" />}
            {used + waiting === 0 && <p className="quiet">No task holds it or waits for it.</p>}
          </Scroll>
        )}
      </Loaded>
    </Side>
  );
}
