import { DatasetsDocument, type DatasetRowFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useParams } from '@/lib/url';
import { plural } from '@/lib/words';
import { SearchBox } from '@/ui/Form';
import { DatasetLink } from '@/ui/links';
import { forwards, List } from '@/ui/List';
import { Page } from '@/ui/Page';
import { Ago, Interval } from '@/ui/Time';
import { DATASET_LIVENESS, Fresh, usersOf } from './parts';

function Few({ dataset, side }: { dataset: DatasetRowFragment; side: 'producers' | 'consumers' }) {
  const users = usersOf(dataset, side);
  return (
    <span className="line">
      {users[0]}
      {users.length > 1 && <span className="tag">+{users.length - 1}</span>}
    </span>
  );
}

export default function DatasetList() {
  const { q, page } = useParams();
  const query = useApi(DatasetsDocument, { text: q, after: page }, { ...DATASET_LIVENESS, keepPrevious: true });
  return (
    <Page title="Datasets" about="The tables and files that DAGs and outside jobs read and write.">
      <div className="fill">
        <div className="toolbar">
          <SearchBox label="Search by URI" />
          <span className="grow" />
          <output className="quiet">{query.data && plural(query.data.datasets.totalCount, 'dataset')}</output>
        </div>
        <List
          query={query}
          page={({ datasets }) => forwards(datasets)}
          label="Datasets"
          rowKey={(row) => row.uri}
          empty={q ? 'No dataset matches' : 'No datasets yet'}
          hint={!q && 'A dataset appears once a task names it among its inlets or outlets, or an OpenLineage event tells of it.'}
          columns={[
            { name: 'Dataset', cell: (row) => <DatasetLink uri={row.uri} /> },
            { name: 'Freshness', cell: (row) => <Fresh promises={row.freshness} /> },
            { name: 'Updated', cell: (row) => (row.lastUpdate ? <Ago at={row.lastUpdate.at} /> : <span className="quiet">Never</span>) },
            {
              name: 'With data for',
              cell: ({ lastUpdate: last }) => last && <Interval start={last.dataIntervalStart} end={last.dataIntervalEnd} />,
            },
            { name: 'Producers', cell: (row) => <Few dataset={row} side="producers" /> },
            { name: 'Consumers', cell: (row) => <Few dataset={row} side="consumers" /> },
          ]}
        />
      </div>
    </Page>
  );
}
