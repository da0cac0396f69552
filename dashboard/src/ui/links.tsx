import { Link } from 'wouter';
import { paths } from '@/lib/url';
import { Time } from './Time';

export const DagLink = ({ name }: { name: string }) => (
  <Link href={paths.dag(name)} className="name" title={name}>
    {name}
  </Link>
);

export const DatasetLink = ({ uri }: { uri: string }) => (
  <Link href={paths.dataset(uri)} className="mono" title={uri}>
    {uri}
  </Link>
);

export const JobLink = ({ name, run }: { name: string; run?: string }) => (
  <Link href={paths.job(name, run)} title={name}>
    {name}
  </Link>
);

interface LinkedRun {
  id: string;
  logicalDate: string;
  dag?: { name?: string; timezone?: string | null };
}

/** A run goes by its logical date, in its DAG's zone. */
export const RunLink = ({ id, logicalDate, dag }: LinkedRun) => (
  <Link href={paths.run(id)}>
    <Time at={logicalDate} zone={dag?.timezone} />
  </Link>
);
