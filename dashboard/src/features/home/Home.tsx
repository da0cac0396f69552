import { Link } from 'wouter';
import { nodesOf } from '@/api/client';
import { ofKind } from '@/api/feed';
import { DeadlinesDocument, PulseDocument, type DeadlinesQuery } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useMe } from '@/app/session';
import { ApprovalsCard } from '@/features/approvals/Approvals';
import { plural } from '@/lib/words';
import { Empty, Loaded } from '@/ui/Loaded';
import { Body, Card, Page } from '@/ui/Page';
import { Counts } from './Counts';
import { Deadlines } from './Deadlines';
import { Failures, useFailures } from './Failures';
import { Health } from './Health';
import { Waiting } from './Waiting';
import './home.css';

const MOST_RISKS = 50;

function headline(failing: number, risks: DeadlinesQuery['risks']) {
  const late = risks.filter((risk) => risk.missed).length;
  const deadlines = (count: number) =>
    risks.length === MOST_RISKS ? `${count} or more deadlines are` : plural(count, 'deadline is', 'deadlines are');
  const parts = [
    failing && `${plural(failing, 'DAG has', 'DAGs have')} failed runs`,
    late && `${deadlines(late)} overdue`,
    risks.length - late && `${deadlines(risks.length - late)} at risk`,
  ].filter((part) => typeof part === 'string');
  return parts.length ? `${new Intl.ListFormat('en-GB').format(parts)}.` : 'Nothing is failing, and no deadline is at risk.';
}

export default function Home() {
  const pulse = useApi(PulseDocument, {}, { refreshOn: ofKind('RUN_STATE', 'RUN_CHANGE', 'DAG_CHANGE'), every: 60_000 });
  const deadlines = useApi(
    DeadlinesDocument,
    { limit: MOST_RISKS },
    { refreshOn: ofKind('SLA_MISS', 'SLA_RISK', 'RUN_STATE', 'DATASET_UPDATE', 'DAG_CHANGE'), every: 30_000 },
  );
  const failures = useFailures();
  const { canViewAll } = useMe();
  return (
    <Page
      title="Home"
      about={failures.data && deadlines.data ? headline(failures.data.length, deadlines.data.risks) : 'What is broken or late, and why.'}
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
            {pulse.data && <Waiting runs={nodesOf(pulse.data.waiting)} />}
          </div>
          <div className="stack">
            <Card title="Deadlines" aside={<Link href="/browse/misses">All misses</Link>}>
              <Loaded query={deadlines}>{(data) => <Deadlines {...data} />}</Loaded>
            </Card>
            {canViewAll && <Health />}
          </div>
        </div>
      </Body>
    </Page>
  );
}
