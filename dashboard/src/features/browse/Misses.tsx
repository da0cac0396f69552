import { ofKind } from '@/api/feed';
import { BrowseMissesDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useParams } from '@/lib/url';
import { DagLink, DatasetLink, RunLink } from '@/ui/links';
import { backwards, List } from '@/ui/List';
import { Sentence, Time } from '@/ui/Time';
import { dagFilter } from './filters';
import { DagBox } from './DagBox';

export function Misses() {
  const { dag, page } = useParams();
  const query = useApi(
    BrowseMissesDocument,
    { where: { hasDagWith: dagFilter(dag) }, before: page },
    { refreshOn: ofKind('SLA_MISS'), keepPrevious: true },
  );
  return (
    <>
      <div className="toolbar">
        <DagBox />
      </div>
      <List
        query={query}
        page={({ slaMisses }) => backwards(slaMisses)}
        label="SLA misses"
        rowKey={(row) => row.id}
        empty="No deadline was missed"
        columns={[
          { name: 'Deadline', cell: (row) => <Time at={row.deadline} /> },
          { name: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
          {
            name: 'Run or dataset',
            cell: ({ run, dataset }) => (run ? <RunLink {...run} /> : dataset && <DatasetLink uri={dataset.uri} />),
          },
          { name: 'Task', cell: (row) => row.taskName },
          {
            name: 'What happened',
            cell: (row) => (
              <p className="wrap">
                <Sentence parts={row.sentence} />
              </p>
            ),
          },
        ]}
      />
    </>
  );
}
