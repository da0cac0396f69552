import { Link } from 'wouter';
import { nodesOf } from '@/api/client';
import { ofKind } from '@/api/feed';
import { PulseDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useMe } from '@/app/session';
import { ApprovalsCard } from '@/features/approvals/Approvals';
import { plural } from '@/lib/words';
import { Empty, Loaded } from '@/ui/Loaded';
import { Body, Card, Page } from '@/ui/Page';
import { Counts } from './Counts';
import { Deadlines, useDeadlines, type DeadlineLists } from './Deadlines';
import { Failures, useFailures } from './Failures';
import { Health } from './Health';
import { RefusedFiles } from './RefusedFiles';
import { Waiting } from './Waiting';
import './home.css';

function headline(failing: number, { late, overdue, ahead, partial }: DeadlineLists) {
  const deadlines = (count: number, state: string) =>
    count && `${partial ? `${count} or more deadlines are` : plural(count, 'deadline is', 'deadlines are')} ${state}`;
  const parts = [
    failing && `${plural(failing, 'DAG has', 'DAGs have')} failed runs`,
    deadlines(late.length + overdue.length, 'overdue'),
    deadlines(ahead.length, 'at risk'),
  ].filter((part) => typeof part === 'string');
  return parts.length ? `${new Intl.ListFormat('en-GB').format(parts)}.` : 'Nothing is failing, and no deadline is at risk.';
}

export default function Home() {
  const pulse = useApi(PulseDocument, {}, { refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE', 'DAG_CHANGE'), every: 60_000 });
  const deadlines = useDeadlines();
  const failures = useFailures();
  const { canViewAll } = useMe();
  return (
    <Page
      title="Home"
      about={failures.data && deadlines.data ? headline(failures.data.length, deadlines.data) : 'What is broken or late, and why.'}
    >
      <Body>
        <div className="card pulse-strip">
          <Loaded query={pulse}>{(data) => <Counts pulse={data} />}</Loaded>
        </div>
        <div className="columns">
          <div className="stack">
            <ApprovalsCard />
            {pulse.data?.dags.totalCount === 0 ? (
              <div className="card">
                <Empty title="No DAGs yet">
                  Start the server with <code>--dags FOLDER</code>, and they will appear here as you save them.
                </Empty>
              </div>
            ) : (
              <Failures query={failures} />
            )}
            {pulse.data && <Waiting runs={nodesOf(pulse.data.waiting)} total={pulse.data.waiting.totalCount} />}
          </div>
          <div className="stack">
            <Card title="Deadlines" aside={<Link href="/browse/misses">All misses</Link>}>
              <Loaded query={deadlines}>{(data) => <Deadlines {...data} />}</Loaded>
            </Card>
            <RefusedFiles />
            {canViewAll && <Health />}
          </div>
        </div>
      </Body>
    </Page>
  );
}
