import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { ofKind } from '@/api/feed';
import { CheckHistoryDocument, DatasetChecksDocument, type CheckFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths, useParams, withParams } from '@/lib/url';
import { Loaded } from '@/ui/Loaded';
import { Card } from '@/ui/Page';
import { Table, type Column } from '@/ui/Table';
import { Ago } from '@/ui/Time';
import { RESULT_COLUMN } from './parts';

const HISTORY_LENGTH = 50;

const LIVENESS = { refreshOn: ofKind('CHECK_RESULT', 'DATASET_CHANGE') };

const COLUMNS: Column<CheckFragment>[] = [
  RESULT_COLUMN,
  { name: 'When', cell: ({ at }) => <Ago at={at} /> },
  {
    name: 'By',
    cell: ({ reporter, taskInstance }) => (taskInstance ? <Link href={paths.task(taskInstance.id)}>{reporter}</Link> : reporter),
  },
];

/** The latest result of each of a dataset's checks, or the history of the one that is chosen. */
export function DatasetChecks({ uri }: { uri: string }) {
  const { check } = useParams();
  return check ? <History uri={uri} name={check} /> : <Latest uri={uri} />;
}

function Latest({ uri }: { uri: string }) {
  const search = useSearch();
  const query = useApi(DatasetChecksDocument, { uri }, LIVENESS);
  return (
    <Card title="Checks">
      <Loaded query={query}>
        {({ dataset }) => (
          <Table
            label="Checks"
            rows={dataset?.checks ?? []}
            rowKey={({ id }) => id}
            empty="No checks"
            columns={[{ name: 'Check', cell: ({ name }) => <Link href={withParams(search, { check: name })}>{name}</Link> }, ...COLUMNS]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function History({ uri, name }: { uri: string; name: string }) {
  const search = useSearch();
  const query = useApi(CheckHistoryDocument, { uri, name, first: HISTORY_LENGTH + 1 }, LIVENESS);
  const results = query.data?.dataset?.checkHistory ?? [];
  return (
    <Card title={`Results of ${name}`} aside={<Link href={withParams(search, { check: null })}>All checks</Link>}>
      <Loaded query={query}>
        {() => (
          <Table
            label="Results"
            rows={results.slice(0, HISTORY_LENGTH)}
            rowKey={({ id }) => id}
            empty="This check has no results"
            columns={COLUMNS}
          />
        )}
      </Loaded>
      {results.length > HISTORY_LENGTH && <p className="quiet pad">These are the latest {HISTORY_LENGTH}.</p>}
    </Card>
  );
}
