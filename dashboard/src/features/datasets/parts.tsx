import { nodesOf } from '@/api/client';
import { ofKind } from '@/api/feed';
import type { DatasetRowFragment } from '@/api/generated';
import { DagLink, JobLink } from '@/ui/links';

/** Freshness also changes with the clock alone. */
export const DATASET_LIVENESS = {
  refreshOn: ofKind('DATASET_UPDATE', 'DATASET_CHANGE', 'CHECK_RESULT', 'DAG_CHANGE', 'SLA_MISS', 'JOB_STATE', 'RUN_STATE'),
  every: 60_000,
};

export function Tags({ tags }: { tags: readonly string[] }) {
  return (
    <span className="line">
      {tags.map((tag) => (
        <span key={tag} className="tag">
          {tag}
        </span>
      ))}
    </span>
  );
}

export function Fresh({ promises }: { promises: DatasetRowFragment['freshness'] }) {
  if (!promises.length) return null;
  const fresh = promises.every((one) => one.fresh);
  return (
    <span className={fresh ? 'tag good' : 'tag bad'} title={promises.map((one) => one.promise).join('\n')}>
      {fresh ? 'Fresh' : 'Late'}
    </span>
  );
}

/** Links to the DAGs and outside jobs that write a dataset, or to those that use it. */
export function usersOf(dataset: DatasetRowFragment, side: 'producers' | 'consumers') {
  const producers = side === 'producers';
  const dags = new Set(
    nodesOf(dataset.dependencies)
      .filter(({ kind }) => kind !== 'FRESHNESS' && (kind === 'OUTLET' || kind === 'WRITES') === producers)
      .map(({ dag }) => dag.name),
  );
  return [
    ...[...dags].map((name) => <DagLink key={name} name={name} />),
    ...(producers ? dataset.writtenBy : dataset.readBy).map(({ name }) => <JobLink key={`job ${name}`} name={name} />),
  ];
}
