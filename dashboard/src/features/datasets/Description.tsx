import type { DatasetQuery } from '@/api/generated';
import { onDemand } from '@/ui/onDemand';
import { Card } from '@/ui/Page';
import { Table } from '@/ui/Table';
import { Time } from '@/ui/Time';

const Markdown = onDemand(() => import('@/ui/Markdown'));

type Dataset = NonNullable<DatasetQuery['dataset']>;

export function About({ dataset: { description, docMd } }: { dataset: Dataset }) {
  if (!description && !docMd) return null;
  return (
    <Card title="About" padded>
      <div className="stack">
        {description && <p className="wrap">{description}</p>}
        {docMd && <Markdown text={docMd} />}
      </div>
    </Card>
  );
}

const Names = ({ of }: { of: readonly string[] }) => <p className="wrap mono">{of.join(', ')}</p>;

/** The changes of a dataset's columns, newest first. */
export function SchemaHistory({ schemas }: Pick<Dataset, 'schemas'>) {
  if (!schemas.length) return null;
  return (
    <Card title="History of columns">
      <Table
        label="History of columns"
        rows={schemas.map((schema, index) => ({ ...schema, index })).reverse()}
        rowKey={(row) => String(row.index)}
        empty="No changes"
        columns={[
          { name: 'Since', cell: (row) => <Time at={row.at} /> },
          { name: 'Added', cell: (row) => <Names of={row.added} /> },
          { name: 'Removed', cell: (row) => <Names of={row.removed} /> },
          { name: 'Retyped', cell: (row) => <Names of={row.retyped.map(({ name, from, to }) => `${name} from ${from} to ${to}`)} /> },
        ]}
      />
    </Card>
  );
}
