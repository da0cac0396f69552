import { ofKind } from '@/api/feed';
import { DatasetLabelsDocument, DatasetsDocument, type DatasetOrder, type DatasetRowFragment, type FreshnessState } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { INTERVAL_STATES } from '@/features/intervals/days';
import { IntervalTag } from '@/features/intervals/parts';
import { setFilter, useParams } from '@/lib/url';
import { plural, sentence } from '@/lib/words';
import { Filter, SearchBox } from '@/ui/Form';
import { DatasetLink } from '@/ui/links';
import { forwards, List } from '@/ui/List';
import { Page } from '@/ui/Page';
import { Ago, Interval } from '@/ui/Time';
import { DATASET_LIVENESS, Fresh, Tags, usersOf } from './parts';

const FRESHNESS: readonly FreshnessState[] = ['LATE', 'FRESH', 'NONE'];

const BY_URI = { key: 'uri', name: 'By URI', by: { field: 'URI' } } as const;

const ORDERS: readonly { key: string; name: string; by: DatasetOrder }[] = [
  BY_URI,
  { key: 'owner', name: 'By owner', by: { field: 'OWNER' } },
  { key: 'tag', name: 'By tag', by: { field: 'TAG' } },
  { key: 'newest', name: 'Latest update first', by: { field: 'UPDATED', direction: 'DESC' } },
  { key: 'oldest', name: 'Oldest update first', by: { field: 'UPDATED' } },
  { key: 'late', name: 'Late ones first', by: { field: 'FRESHNESS' } },
  { key: 'state', name: 'Worst state first', by: { field: 'STATE' } },
];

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
  const { q, owner, tag, freshness, state, order: orderKey, page } = useParams();
  const where = {
    search: q,
    owner,
    tag,
    freshness: FRESHNESS.find((one) => one === freshness),
    state: INTERVAL_STATES.find((one) => one === state),
  };
  const filtered = Object.values(where).some(Boolean);
  const order = ORDERS.find(({ key }) => key === orderKey) ?? BY_URI;
  const query = useApi(DatasetsDocument, { where, order: order.by, after: page }, { ...DATASET_LIVENESS, keepPrevious: true });
  const labels = useApi(DatasetLabelsDocument, {}, { refreshOn: ofKind('DATASET_CHANGE'), enabled: !!query.data }).data?.datasetLabels;
  return (
    <Page title="Datasets" about="The tables and files that DAGs and outside jobs read and write.">
      <div className="fill">
        <div className="toolbar">
          <SearchBox label="Search by URI" />
          <Filter label="Owner" param="owner" options={labels?.owners ?? []} name={String} />
          <Filter label="Tag" param="tag" options={labels?.tags ?? []} name={String} />
          <Filter label="Freshness" param="freshness" options={FRESHNESS} name={(one) => (one === 'NONE' ? 'No promise' : sentence(one))} />
          <Filter label="State" param="state" options={INTERVAL_STATES} />
          <select aria-label="Order" value={order.key} onChange={(event) => setFilter({ order: event.target.value })}>
            {ORDERS.map(({ key, name }) => (
              <option key={key} value={key}>
                {name}
              </option>
            ))}
          </select>
          <span className="grow" />
          <output className="quiet">{query.data && plural(query.data.datasets.totalCount, 'dataset')}</output>
        </div>
        <List
          query={query}
          page={({ datasets }) => forwards(datasets)}
          label="Datasets"
          rowKey={(row) => row.uri}
          empty={filtered ? 'No dataset matches' : 'No datasets yet'}
          hint={!filtered && 'A dataset appears once a document describes it, a task names it, or an OpenLineage event tells of it.'}
          columns={[
            { name: 'Dataset', cell: (row) => <DatasetLink uri={row.uri} /> },
            { name: 'State', cell: (row) => row.state && <IntervalTag state={row.state} /> },
            { name: 'Freshness', cell: (row) => <Fresh promises={row.freshness} /> },
            { name: 'Updated', cell: (row) => (row.lastUpdate ? <Ago at={row.lastUpdate.at} /> : <span className="quiet">Never</span>) },
            {
              name: 'With data for',
              cell: ({ lastUpdate: last }) => last && <Interval start={last.dataIntervalStart} end={last.dataIntervalEnd} />,
            },
            { name: 'Owner', cell: (row) => row.owner },
            { name: 'Tags', cell: (row) => <Tags tags={row.tags} /> },
            { name: 'Producers', cell: (row) => <Few dataset={row} side="producers" /> },
            { name: 'Consumers', cell: (row) => <Few dataset={row} side="consumers" /> },
          ]}
        />
      </div>
    </Page>
  );
}
