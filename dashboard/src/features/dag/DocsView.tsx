import { Link } from 'wouter';
import { MAX_PAGE, nodesOf } from '@/api/client';
import type { DagFragment, LinkKind } from '@/api/generated';
import { Why } from '@/features/explain/Why';
import { withParams } from '@/lib/url';
import { number } from '@/lib/words';
import { Capped } from '@/ui/Capped';
import { DagLink, DatasetLink } from '@/ui/links';
import { Empty } from '@/ui/Loaded';
import { Body, Card, Facts } from '@/ui/Page';
import { Interval } from '@/ui/Time';
import { Doc } from '@/ui/Value';
import { useTaskDocs } from './useTasks';

const LINKS: Record<LinkKind, string> = {
  DATASET: 'Starts on',
  NEEDS: 'Needs',
  SENSOR: 'Waits for',
  TRIGGER: 'Triggers',
  XCOM: 'Pulls from',
  INLET: 'Reads',
  OUTLET: 'Writes',
  WRITES: 'Was seen to write',
  FRESHNESS: 'Promises',
};

export default function DocsView({ dag }: { dag: DagFragment }) {
  const { docMd, groups, maxActiveRuns, id } = dag.currentVersion;
  const tasks = useTaskDocs(id).data ?? [];
  const documented = [...groups.filter((group) => group.docMd), ...tasks];
  const links = [...Map.groupBy(nodesOf(dag.dependencies), ({ kind }) => LINKS[kind])].map(([name, list]) => [
    name,
    <Capped key={name} of={list} first={20}>
      {(link) => <li key={link.id}>{link.dataset ? <DatasetLink uri={link.dataset.uri} /> : <DagLink name={link.targetDag} />}</li>}
    </Capped>,
  ]);
  return (
    <Body>
      <div className="columns">
        <div className="stack">
          <Card title="About this DAG">
            {docMd ? (
              <div className="pad">
                <Doc text={docMd} />
              </div>
            ) : (
              <Empty title="It has no docs">
                Add <code>doc_md</code> to the DAG, a group or a task.
              </Empty>
            )}
          </Card>
          {documented.map((one) => (
            <Card key={one.name} title={one.name} padded>
              <Doc text={one.docMd} />
            </Card>
          ))}
        </div>
        <div className="stack">
          <Card title="Details" padded>
            <Facts
              of={{
                Version: dag.version,
                File: dag.file && <code>{dag.file}</code>,
                'Time zone': dag.timezone,
                'Next interval': dag.nextInterval && <Interval {...dag.nextInterval} zone={dag.timezone} />,
                'Runs at once': maxActiveRuns,
                'Pending updates': dag.pendingUpdates.totalCount || null,
              }}
            />
          </Card>
          <Card title="Why is there no new run?" padded>
            <Why id={dag.id} fine="Nothing holds it back." />
          </Card>
          {links.length > 0 && (
            <Card title="Links" aside={<Link href={`/dependencies${withParams('', { dag: dag.name })}`}>As a graph</Link>} padded>
              <Facts of={Object.fromEntries(links)} />
              {dag.dependencies.totalCount > MAX_PAGE && (
                <p className="small quiet">
                  These are the first {number(MAX_PAGE)} of {number(dag.dependencies.totalCount)}.
                </p>
              )}
            </Card>
          )}
        </div>
      </div>
    </Body>
  );
}
