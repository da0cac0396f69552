import { CirclePlus, Pencil, Waypoints } from 'lucide-react';
import { Link } from 'wouter';
import { found, nodesOf, request } from '@/api/client';
import { DatasetDocument, type DatasetQuery } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { useMe } from '@/app/session';
import { DatasetChecks } from '@/features/checks/DatasetChecks';
import { ChecksTag } from '@/features/checks/parts';
import { Impact } from '@/features/explain/Impact';
import { IntervalCalendar } from '@/features/intervals/IntervalCalendar';
import { IntervalTag } from '@/features/intervals/parts';
import { RefreshButton } from '@/features/intervals/RefreshButton';
import { paths, useParams } from '@/lib/url';
import { plural } from '@/lib/words';
import { Capped } from '@/ui/Capped';
import { Opener } from '@/ui/Dialog';
import { Loaded } from '@/ui/Loaded';
import { Body, Card, Facts, Page } from '@/ui/Page';
import { Table } from '@/ui/Table';
import { Ago } from '@/ui/Time';
import { Folds, membersOf } from '@/ui/Value';
import { DescribeDialog } from './DescribeDialog';
import { About, SchemaHistory } from './Description';
import { DATASET_LIVENESS, Fresh, Tags, usersOf } from './parts';
import { UpdateDialog } from './UpdateDialog';
import { Updates } from './Updates';

export default function DatasetPage() {
  const { uri = '' } = useParams();
  const { canAuthor, canOperate, canReport } = useMe();
  const query = useLive(
    ['dataset', uri],
    async (signal) => found((await request(DatasetDocument, { uri }, signal)).dataset, 'dataset'),
    DATASET_LIVENESS,
  );
  const last = query.data?.lastUpdate;
  return (
    <Page
      title={query.data?.uri ?? (uri || 'Dataset')}
      badges={
        query.data && (
          <>
            {query.data.state && <IntervalTag state={query.data.state} />}
            <Fresh promises={query.data.freshness} />
            {query.data.checkState && <ChecksTag state={query.data.checkState} />}
          </>
        )
      }
      about={
        last ? (
          <span>
            Updated <Ago at={last.at} />
          </span>
        ) : (
          query.data && 'Never updated'
        )
      }
      actions={
        query.data && (
          <>
            <Link className="button" href={paths.lineage({ dataset: uri })}>
              <Waypoints />
              Lineage
            </Link>
            {canOperate && <RefreshButton uri={uri} />}
            {canReport && (
              <Opener label="Record an update" icon={CirclePlus}>
                {(close) => <UpdateDialog uri={uri} onClose={close} />}
              </Opener>
            )}
            {canAuthor && (
              <Opener label="Describe" icon={Pencil}>
                {(close) => query.data && <DescribeDialog dataset={query.data} onClose={close} />}
              </Opener>
            )}
          </>
        )
      }
    >
      <Loaded query={query}>
        {(dataset) => (
          <Body>
            <div className="columns">
              <div className="stack">
                {dataset.checkState && <DatasetChecks uri={uri} />}
                <IntervalCalendar uri={uri} />
                {dataset.columns.length > 0 && <Columns {...dataset} />}
                <Updates uri={uri} />
                <SchemaHistory schemas={dataset.schemas} />
              </div>
              <div className="stack">
                <About dataset={dataset} />
                <Details dataset={dataset} />
                <Card title="Impact" padded>
                  <Impact of={{ dataset: uri }} />
                </Card>
              </div>
            </div>
          </Body>
        )}
      </Loaded>
    </Page>
  );
}

type Dataset = NonNullable<DatasetQuery['dataset']>;

function Details({ dataset }: { dataset: Dataset }) {
  const unlisted = dataset.dependencies.totalCount - nodesOf(dataset.dependencies).length;
  const list = (side: 'producers' | 'consumers') => {
    const users = usersOf(dataset, side);
    return users.length ? (
      <Capped of={users} first={20}>
        {(link) => <li key={link.key}>{link}</li>}
      </Capped>
    ) : (
      <span className="quiet">None known</span>
    );
  };
  return (
    <Card title="Details" padded>
      <Facts
        of={{
          Owner: dataset.owner,
          Tags: dataset.tags.length > 0 && <Tags tags={dataset.tags} />,
          Producers: list('producers'),
          Consumers: list('consumers'),
          'Not listed': unlisted > 0 && (
            <Link href={paths.lineage({ dataset: dataset.uri, depth: 1 })}>{plural(unlisted, 'more link')}, in its lineage</Link>
          ),
          Promises: dataset.freshness.length > 0 && (
            <ul>
              {dataset.freshness.map((one, index) => (
                <li key={index}>
                  <Fresh promises={[one]} /> {one.promise}
                  <p className="quiet">
                    By {one.dagName || 'its own document'}
                    {one.due && (
                      <>
                        , due <Ago at={one.due} />
                      </>
                    )}
                  </p>
                </li>
              ))}
            </ul>
          ),
          'Also known as': dataset.aliases.length > 0 && (
            <ul className="mono">
              {dataset.aliases.map((alias) => (
                <li key={alias}>{alias}</li>
              ))}
            </ul>
          ),
          Facets: membersOf(dataset.facets).length > 0 && <Folds of={dataset.facets} />,
        }}
      />
    </Card>
  );
}

function Columns({ uri, columns }: Dataset) {
  return (
    <Card title="Columns" aside={<Link href={paths.lineage({ dataset: uri, level: 'columns' })}>Column lineage</Link>}>
      <Table
        label="Columns"
        rows={columns}
        rowKey={(row) => row.name}
        empty="No columns"
        columns={[
          {
            name: 'Column',
            sort: (row) => row.name,
            cell: (row) => (
              <Link className="mono" href={paths.lineage({ dataset: uri, level: 'columns', column: row.name })}>
                {row.name}
              </Link>
            ),
          },
          { name: 'Type', cell: (row) => <code>{row.type}</code> },
          { name: 'Tags', cell: (row) => <Tags tags={row.tags} /> },
          { name: 'Description', cell: (row) => <p className="wrap quiet">{row.description}</p> },
        ]}
      />
    </Card>
  );
}
