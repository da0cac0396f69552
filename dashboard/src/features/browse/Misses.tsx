import { ofKind } from '@/api/feed';
import { BrowseMissesDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { MissTag } from '@/features/explain/Impact';
import { useParams } from '@/lib/url';
import { Filter } from '@/ui/Form';
import { DagLink, DatasetLink, RunLink } from '@/ui/links';
import { List } from '@/ui/List';
import { Sentence, Time } from '@/ui/Time';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';
import { useTimeOrder } from './order';

export function Misses() {
  const { dag, state } = useParams();
  const order = useTimeOrder();
  const query = useApi(
    BrowseMissesDocument,
    { where: { hasDagWith: dagFilter(dag), open: state ? state === 'OPEN' : undefined }, ...order.variables },
    { refreshOn: ofKind('SLA_MISS', 'RUN_STATE', 'RUN_CHANGE', 'DATASET_UPDATE'), every: 30_000, keepPrevious: true },
  );
  return (
    <>
      <div className="toolbar">
        <DagBox />
        <Filter label="State" param="state" options={['OPEN', 'DONE']} name={(one) => (one === 'OPEN' ? 'Still open' : 'Done since')} />
      </div>
      <List
        query={query}
        page={({ slaMisses }) => order.pageOf(slaMisses)}
        label="SLA misses"
        rowKey={(row) => row.id}
        empty={dag || state ? 'No miss matches' : 'No deadline was missed'}
        columns={[
          { name: 'Deadline', orderBy: 'TIME', cell: (row) => <Time at={row.deadline} /> },
          { name: 'State', cell: (row) => <MissTag open={row.open} /> },
          { name: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
          {
            name: 'Run or dataset',
            cell: ({ run, dataset, dag: owner }) => (run ? <RunLink {...run} dag={owner} /> : dataset && <DatasetLink uri={dataset.uri} />),
          },
          { name: 'Task', cell: (row) => row.taskName },
          {
            name: 'What happened',
            cell: (row) => (
              <p className="wrap">
                <Sentence parts={row.sentence} zone={row.dag.timezone} />
                {row.blockingTasks.length > 0 && <span className="quiet">. It was held up by {row.blockingTasks.join(', ')}</span>}
              </p>
            ),
          },
        ]}
      />
    </>
  );
}
