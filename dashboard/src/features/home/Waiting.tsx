import { Link } from 'wouter';
import { number } from '@/lib/words';
import { DagLink, RunLink } from '@/ui/links';
import { Card } from '@/ui/Page';
import { Mark } from '@/ui/State';
import { Causes, LISTED } from './Causes';

/** The oldest waiting run of each DAG. */
export function Waiting({
  runs,
  total,
}: {
  runs: { id: string; logicalDate: string; dag: { name: string; timezone: string } }[];
  total: number;
}) {
  if (!runs.length) return null;
  const oldest = [...Map.groupBy(runs, (run) => run.dag.name).values()].map((group) => group[0]!);
  return (
    <Card
      title="Waiting"
      aside={
        <Link href="/browse/runs?state=WAITING">
          {total > Math.min(oldest.length, LISTED) ? `All ${number(total)} waiting runs` : 'All waiting runs'}
        </Link>
      }
    >
      <ul className="items">
        {oldest.slice(0, LISTED).map((run) => (
          <li key={run.id} className="stack tight incident waiting">
            <div className="row">
              <Mark state="WAITING" />
              <DagLink name={run.dag.name} />
              <RunLink {...run} />
            </div>
            <Causes runId={run.id} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
