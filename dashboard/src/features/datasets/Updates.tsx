import { Link } from 'wouter';
import { ofKind } from '@/api/feed';
import { UpdatesDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths, useParams } from '@/lib/url';
import { backwards, List } from '@/ui/List';
import { Card } from '@/ui/Page';
import { Ago, Interval } from '@/ui/Time';
import { Folds, membersOf } from '@/ui/Value';
import { ConsumedBy } from './ConsumedBy';

export function Updates({ uri }: { uri: string }) {
  const query = useApi(UpdatesDocument, { uri, before: useParams().page }, { refreshOn: ofKind('DATASET_UPDATE', 'RUN_STATE') });
  return (
    <Card title="Updates">
      <List
        query={query}
        page={({ dataset }) => backwards(dataset?.updates ?? { edges: [] })}
        label="Updates"
        rowKey={(row) => row.id}
        empty="No updates yet"
        columns={[
          {
            name: 'When',
            cell: (row) => (
              <>
                <Ago at={row.at} />
                {row.withdrawnAt && (
                  <div className="bad" title="Its task was cleared or marked, so it no longer counts.">
                    Withdrawn
                  </div>
                )}
              </>
            ),
          },
          { name: 'Data interval', cell: (row) => <Interval start={row.dataIntervalStart} end={row.dataIntervalEnd} /> },
          {
            name: 'By',
            cell: (row) => (
              <>
                {row.run ? (
                  <Link href={paths.run(row.run.id)} title={row.taskName}>
                    {row.run.dag.name}
                  </Link>
                ) : (
                  row.createdBy
                )}
                {membersOf(row.details).length > 0 && (
                  <div className="wrap">
                    <Folds of={{ details: row.details }} />
                  </div>
                )}
              </>
            ),
          },
          { name: 'Consumed by', cell: (row) => <ConsumedBy update={row.id} first={row.inputs} /> },
        ]}
      />
    </Card>
  );
}
