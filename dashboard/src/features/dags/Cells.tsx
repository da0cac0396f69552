import { Database, Play } from 'lucide-react';
import { memo } from 'react';
import { Link } from 'wouter';
import { nodesOf } from '@/api/client';
import { type DagRowFragment } from '@/api/generated';
import { PauseSwitch } from '@/features/actions/PauseSwitch';
import { paths, setFilter } from '@/lib/url';
import { DagLink } from '@/ui/links';
import { stateName, stateOf } from '@/ui/State';
import { Ago, Duration, useDagTime } from '@/ui/Time';

export const Cells = memo(function Cells({ dag, onTrigger }: { dag: DagRowFragment; onTrigger: (name: string) => void }) {
  const format = useDagTime(dag.timezone);
  const { name, schedule, recentRuns, paused } = dag;
  const [last] = recentRuns;
  const onDatasets = nodesOf(dag.dependencies).some(({ kind }) => kind === 'DATASET');
  return (
    <>
      <span role="cell" className="line">
        <PauseSwitch dag={dag} />
      </span>
      <div role="cell">
        <div className="line">
          <DagLink name={name} />
          {dag.fileError && <span className="tag bad">File refused</span>}
          {dag.tags.slice(0, 4).map((tag) => (
            <button key={tag} className="tag" onClick={() => setFilter({ tag })}>
              {tag}
            </button>
          ))}
        </div>
        <div className="clip small quiet">{dag.description}</div>
      </div>
      <span role="cell" className="clip quiet">
        {dag.owner}
      </span>
      <span role="cell" className="line quiet">
        {onDatasets && <Database aria-label="Datasets" />}
        {schedule ? <code className="clip">{schedule}</code> : onDatasets ? 'On datasets' : 'When triggered'}
      </span>
      <span role="cell" className="recent calm">
        {recentRuns.toReversed().map(({ id, logicalDate, ...run }) => {
          const state = stateOf(run);
          const label = `${stateName(state)}, ${format(logicalDate)}`;
          return (
            <Link
              key={id}
              href={paths.dag(name, '', { run: id })}
              className="mark"
              data-state={state}
              aria-label={label}
              title={label}
              tabIndex={-1}
            />
          );
        })}
      </span>
      <div role="cell" className="clip">
        {last ? (
          <>
            <Link href={paths.run(last.id)} className={stateOf(last) === 'FAILED' ? 'bad' : 'name'}>
              {stateName(stateOf(last))}
            </Link>
            <div className="small quiet clip">
              {last.endedAt && (
                <>
                  <Ago at={last.endedAt} />
                  {last.startedAt && ' · '}
                </>
              )}
              <Duration of={last} />
            </div>
          </>
        ) : (
          <span className="quiet">Never</span>
        )}
      </div>
      <span role="cell" className="quiet">
        {paused ? <span className="tag warn">Paused</span> : <Ago at={dag.nextInterval?.end} />}
      </span>
      <span role="cell">
        {dag.canOperate && dag.active && (
          <button className="button icon" aria-label={`Trigger ${name}`} title="Trigger" onClick={() => onTrigger(name)}>
            <Play />
          </button>
        )}
      </span>
    </>
  );
});
