import { Ban } from 'lucide-react';
import { request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { BrowseBackfillsDocument, CancelBackfillDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useParams } from '@/lib/url';
import { plural, sentence } from '@/lib/words';
import { ConfirmButton } from '@/ui/Dialog';
import { DagLink } from '@/ui/links';
import { backwards, List } from '@/ui/List';
import { Meter } from '@/ui/State';
import { Ago, Interval } from '@/ui/Time';
import { dagFilter } from './filters';

export function Backfills({ dag }: { dag?: string }) {
  const query = useApi(
    BrowseBackfillsDocument,
    { where: { hasDagWith: dagFilter(dag) }, before: useParams().page },
    { refreshOn: ofKind('BACKFILL_STATE', 'RUN_STATE'), keepPrevious: true },
  );
  return (
    <List
      query={query}
      page={({ backfills }) => backwards(backfills)}
      label="Backfills"
      rowKey={(row) => row.id}
      empty="No backfills"
      hint="A backfill runs a scheduled DAG over a range of past dates. Start one from the DAG's page."
      columns={[
        { name: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
        { name: 'Range', cell: (row) => <Interval start={row.from} end={row.to} /> },
        { name: 'State', cell: (row) => sentence(row.state) },
        {
          name: 'Progress',
          cell: ({ progress: { succeeded, failed }, total }) => (
            <span className="line">
              <Meter used={succeeded + failed} of={total} />
              {failed > 0 && <span className="tag bad">{failed} failed</span>}
            </span>
          ),
        },
        {
          name: 'Started',
          cell: (row) => (
            <span className="quiet">
              <Ago at={row.createdAt} /> by {row.createdBy}
            </span>
          ),
        },
        {
          name: 'Actions',
          actions: true,
          cell: ({ id, state, total, dag: { name, canOperate }, progress: { active, succeeded, failed } }) =>
            state === 'RUNNING' &&
            canOperate && (
              <ConfirmButton
                label="Cancel"
                icon={Ban}
                title={`Cancel this backfill of ${name}`}
                confirm="Stop the backfill"
                act={() => request(CancelBackfillDocument, { id })}
              >
                This stops {plural(active, 'run')} under way, and leaves out{' '}
                {plural(Math.max(total - active - succeeded - failed, 0), 'date')} still to come.
              </ConfirmButton>
            ),
        },
      ]}
    />
  );
}
