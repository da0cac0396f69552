import { Ban } from 'lucide-react';
import { Link } from 'wouter';
import { request } from '@/api/client';
import { ofKind } from '@/api/feed';
import { BrowseBackfillsDocument, CancelBackfillDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { withParams } from '@/lib/url';
import { plural, sentence } from '@/lib/words';
import { ConfirmButton } from '@/ui/Dialog';
import { DagLink } from '@/ui/links';
import { List } from '@/ui/List';
import { Meter } from '@/ui/State';
import { Ago, Interval } from '@/ui/Time';
import { dagFilter } from './filters';
import { useTimeOrder } from './order';

export function Backfills({ dag }: { dag?: string }) {
  const order = useTimeOrder();
  const query = useApi(
    BrowseBackfillsDocument,
    { where: { hasDagWith: dagFilter(dag) }, ...order.variables },
    { refreshOn: ofKind('BACKFILL_STATE', 'RUN_STATE'), keepPrevious: true },
  );
  return (
    <List
      query={query}
      page={({ backfills }) => order.pageOf(backfills)}
      label="Backfills"
      rowKey={(row) => row.id}
      empty="No backfills"
      hint="A backfill runs a scheduled DAG over a range of past dates. Start one from the DAG's page."
      columns={[
        { name: 'DAG', cell: (row) => <DagLink name={row.dag.name} /> },
        { name: 'Range', cell: (row) => <Interval start={row.from} end={row.to} zone={row.dag.timezone} /> },
        { name: 'State', cell: (row) => sentence(row.state) },
        {
          name: 'Progress',
          cell: ({ progress: { succeeded, failed }, total, state }) => (
            <span className="line">
              <Meter used={succeeded + failed} of={total} />
              {failed > 0 &&
                (state === 'CANCELED' ? (
                  <span className="tag">{failed} stopped or failed</span>
                ) : (
                  <span className="tag bad">{failed} failed</span>
                ))}
            </span>
          ),
        },
        {
          name: 'Runs',
          cell: (row) => <Link href={`/browse/runs${withParams('', { dag: row.dag.name, backfill: row.id })}`}>Its runs</Link>,
        },
        {
          name: 'Started',
          orderBy: 'TIME',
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
