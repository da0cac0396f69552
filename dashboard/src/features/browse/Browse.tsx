import { useParams as useRoute } from 'wouter';
import { Approvals } from '@/features/approvals/Approvals';
import { oneOf, useParams, withParams } from '@/lib/url';
import { Page, Tabs } from '@/ui/Page';
import { Backfills } from './Backfills';
import { Audit } from './Audit';
import { DagBox } from './DagBox';
import { Instances } from './Instances';
import { Misses } from './Misses';
import { Runs } from './Runs';

const LISTS = { runs: Runs, tasks: Instances, approvals: Approvals, misses: Misses, backfills: AllBackfills, audit: Audit };
const LIST_IDS = Object.keys(LISTS) as (keyof typeof LISTS)[];

export default function Browse() {
  const list = oneOf(useRoute().list, LIST_IDS) ?? 'runs';
  const { dag } = useParams();
  const View = LISTS[list];
  return (
    <Page
      title="Browse"
      tabs={
        <Tabs
          label="Lists"
          ids={LIST_IDS}
          current={list}
          names={{ tasks: 'Task instances', misses: 'SLA misses', audit: 'Audit log' }}
          href={(id) => `/browse/${id}${withParams('', { dag })}`}
        />
      }
    >
      <div className="fill">
        <View />
      </div>
    </Page>
  );
}

function AllBackfills() {
  return (
    <>
      <div className="toolbar">
        <DagBox />
      </div>
      <Backfills dag={useParams().dag} />
    </>
  );
}
