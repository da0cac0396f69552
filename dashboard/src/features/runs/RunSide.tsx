import { Link } from 'wouter';
import { Impact } from '@/features/explain/Impact';
import { Why } from '@/features/explain/Why';
import { paths } from '@/lib/url';
import type { Closable } from '@/ui/Dialog';
import { Loaded } from '@/ui/Loaded';
import { Scroll, Side } from '@/ui/Page';
import { Mark, stateOf } from '@/ui/State';
import { useDagTime } from '@/ui/Time';
import { RunButtons, RunFacts, useRun } from './parts';

export default function RunSide({ id, onClose }: Closable & { id: string }) {
  const query = useRun(id);
  const run = query.data;
  const format = useDagTime(run?.dag.timezone);
  return (
    <Side
      title={run ? `Run of ${format(run.logicalDate)}` : 'Run'}
      lead={run && <Mark state={stateOf(run)} />}
      onClose={onClose}
      actions={
        run && (
          <>
            <RunButtons run={run} />
            <span className="grow" />
            <Link href={paths.run(id)}>Open the run</Link>
          </>
        )
      }
    >
      <Loaded query={query}>
        {(loaded) => (
          <Scroll className="scroll stack pad">
            {loaded.state !== 'SUCCESS' && !loaded.canceled && (
              <div className="stack tight">
                <h3>Why</h3>
                <Why id={id} fine="Nothing holds it back." />
              </div>
            )}
            <RunFacts run={loaded} />
            {loaded.state !== 'SUCCESS' && <Impact id={id} />}
          </Scroll>
        )}
      </Loaded>
    </Side>
  );
}
