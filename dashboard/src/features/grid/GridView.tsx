import { ChevronLeft, ChevronsRight } from 'lucide-react';
import { useMemo, useState } from 'react';
import { found, request } from '@/api/client';
import { GridDocument, GridRunsDocument, type DagFragment } from '@/api/generated';
import { useApi, useLive } from '@/api/hooks';
import { RunCount, useRunCount } from '@/features/dag/RunCount';
import { selecting, Selection } from '@/features/dag/Selection';
import { Why } from '@/features/explain/Why';
import { namesIn, setParams, useParams } from '@/lib/url';
import { SearchBox } from '@/ui/Form';
import { Empty, Loaded } from '@/ui/Loaded';
import { Legend, stateOf } from '@/ui/State';
import { applyEvents, linesOf, outdates, statesIn, withMapped } from './grid';
import { Matrix } from './Matrix';

export default function GridView({ dag }: { dag: DagFragment }) {
  const { name, currentVersion } = dag;
  const { before, fold, q = '', run } = useParams();
  // The run that the grid must hold. It follows the selection only to a run that is not there, so that a click costs no read.
  const [including, setIncluding] = useState(run);
  const variables = { name, runs: useRunCount(), before, including };
  const read = async (signal: AbortSignal) => withMapped(found((await request(GridDocument, variables, signal)).dag, 'DAG').grid);
  const query = useLive(['grid', variables], read, {
    patch: applyEvents,
    refreshOn: (event, grid) => event.dagName === name && outdates(grid, event),
    keepPrevious: true,
  });
  const grid = query.data;
  if (grid && run !== including && (run ? !grid.runs.some(({ id }) => id === run) : !grid.hasLater)) setIncluding(run);
  const showLatest = () => {
    setParams({ before: null, ...selecting(undefined) });
    setIncluding(undefined);
  };
  // A run's state and times change far more often than the set of runs, and are cheap to read without the cells.
  const fresh = useApi(GridRunsDocument, variables, {
    refreshOn: ({ dagName, kind }) => dagName === name && (kind === 'RUN_STATE' || kind === 'RUN_CHANGE'),
  }).data?.dag?.grid.runs;
  const columns = grid?.runs;
  const runs = useMemo(() => columns?.map((column) => fresh?.find(({ id }) => id === column.id) ?? column) ?? [], [columns, fresh]);
  const rows = grid?.rows;
  const lines = useMemo(
    () => linesOf(rows?.filter(({ task }) => task.toLowerCase().includes(q.toLowerCase())) ?? [], currentVersion.groups, namesIn(fold)),
    [rows, q, currentVersion.groups, fold],
  );
  return (
    <div className="split">
      <div className="fill">
        <div className="toolbar calm">
          <SearchBox label="Filter tasks" />
          <RunCount value={variables.runs} />
          <button className="button" disabled={!grid?.hasEarlier} onClick={() => setParams({ before: runs[0]?.id })}>
            <ChevronLeft />
            Earlier
          </button>
          {(before || grid?.hasLater) && (
            <button className="button" onClick={showLatest}>
              Latest
              <ChevronsRight />
            </button>
          )}
          <span className="grow" />
          {!run && <Legend states={statesIn(rows ?? [], runs.map(stateOf))} />}
        </div>
        <Loaded query={query}>
          {() =>
            runs.length ? (
              <Matrix zone={dag.timezone} runs={runs} lines={lines} />
            ) : (
              <Empty title="No runs yet">
                <Why id={dag.id} fine="Trigger one, or wait for its schedule." />
              </Empty>
            )
          }
        </Loaded>
      </div>
      <Selection />
    </div>
  );
}
