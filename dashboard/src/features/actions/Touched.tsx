import { instanceName, number, plural } from '@/lib/words';
import { Mark } from '@/ui/State';
import { Time } from '@/ui/Time';
import type { joinTouched } from './targets';

/** The task instances that a change would touch, run by run. */
export function Touched({ count, runs, unlisted }: ReturnType<typeof joinTouched>) {
  return (
    <>
      <b>{count ? `This touches ${plural(count, 'task instance')}` : 'This touches no task instance'}</b>
      {runs.length > 1 && (
        <p>
          In {unlisted > 0 && 'at least '}
          {plural(runs.length, 'run')} of {[...new Set(runs.map(([first]) => first!.run.dag.name))].join(', ')}
        </p>
      )}
      {runs.map((instances) => {
        const { run } = instances[0]!;
        return (
          <div key={run.id} className="stack tight">
            <p className="quiet">
              {run.dag.name} · <Time at={run.logicalDate} zone={run.dag.timezone} />
            </p>
            <ul className="chips">
              {instances.map((one) => (
                <li key={one.id} className="line">
                  <Mark state={one.state} />
                  <span className="clip">{instanceName(one)}</span>
                </li>
              ))}
            </ul>
          </div>
        );
      })}
      {unlisted > 0 && <p className="quiet">And {number(unlisted)} more.</p>}
    </>
  );
}
