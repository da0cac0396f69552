import { ofKind } from '@/api/feed';
import { DagBriefDocument, DatasetBriefDocument, JobBriefDocument, type LineageRef } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { DATASET_LIVENESS, Fresh, Tags, usersOf } from '@/features/datasets/parts';
import { IntervalTag } from '@/features/intervals/parts';
import { Capped } from '@/ui/Capped';
import { DagLink, RunLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Facts } from '@/ui/Page';
import { StateLabel, stateOf } from '@/ui/State';
import { Ago } from '@/ui/Time';

const NO_OWNER = <span className="quiet">None is named</span>;
const GONE = <p className="quiet">It is not known now, or you may not see it.</p>;

function OfDataset({ uri }: { uri: string }) {
  return (
    <Loaded query={useApi(DatasetBriefDocument, { uri }, DATASET_LIVENESS)}>
      {({ dataset }) => {
        if (!dataset) return GONE;
        const list = (side: 'producers' | 'consumers') => {
          const users = usersOf(dataset, side);
          return (
            users.length > 0 && (
              <Capped of={users} first={5}>
                {(link) => <li key={link.key}>{link}</li>}
              </Capped>
            )
          );
        };
        return (
          <Facts
            of={{
              Owner: dataset.owner || NO_OWNER,
              About: dataset.description,
              Tags: dataset.tags.length > 0 && <Tags tags={dataset.tags} />,
              State: dataset.state && <IntervalTag state={dataset.state} />,
              Freshness: dataset.freshness.length > 0 && <Fresh promises={dataset.freshness} />,
              Updated: dataset.lastUpdate ? <Ago at={dataset.lastUpdate.at} /> : 'Never',
              Producers: list('producers'),
              Consumers: list('consumers'),
            }}
          />
        );
      }}
    </Loaded>
  );
}

function OfDag({ name, task }: { name: string; task?: string | null }) {
  return (
    <Loaded query={useApi(DagBriefDocument, { name }, { refreshOn: ({ kind, dagName }) => dagName === name && kind !== 'TASK_STATE' })}>
      {({ dag }) => {
        if (!dag) return GONE;
        const [last] = dag.recentRuns;
        return (
          <Facts
            of={{
              DAG: task && <DagLink name={name} />,
              [task ? "DAG's owner" : 'Owner']: dag.owner || NO_OWNER,
              About: dag.description,
              Tags: dag.tags.length > 0 && <Tags tags={dag.tags} />,
              Schedule: dag.paused ? 'Paused' : dag.schedule && `${dag.schedule} ${dag.timezone}`,
              'Last run': last && (
                <span className="row">
                  <StateLabel state={stateOf(last)} />
                  <RunLink {...last} dag={dag} />
                </span>
              ),
            }}
          />
        );
      }}
    </Loaded>
  );
}

/** Two of OpenLineage's standard facets of a job. Whoever reports may send anything in their place. */
interface JobFacets {
  ownership?: { owners?: { name?: unknown }[] };
  documentation?: { description?: unknown };
}

function OfJob({ name }: { name: string }) {
  return (
    <Loaded query={useApi(JobBriefDocument, { name }, { refreshOn: ofKind('JOB_STATE') })}>
      {({ job }) => {
        if (!job) return GONE;
        const { ownership, documentation } = job.facets as JobFacets;
        const owners = Array.isArray(ownership?.owners)
          ? ownership.owners.flatMap((one) => (typeof one?.name === 'string' ? one.name : []))
          : [];
        return (
          <Facts
            of={{
              Owner: owners.join(', ') || NO_OWNER,
              About: typeof documentation?.description === 'string' && documentation.description,
              Namespace: job.namespace,
              'Run by': job.integration,
              'Last run': job.lastRun && (
                <span className="row">
                  <StateLabel state={job.lastRun.state} />
                  <Ago at={job.lastRun.startedAt} />
                </span>
              ),
            }}
          />
        );
      }}
    </Loaded>
  );
}

/** Who answers for a node of the graph, and how it stands now. */
export function NodeDetails({ of: { dataset, job, dag, task } }: { of: LineageRef }) {
  return dataset ? <OfDataset uri={dataset} /> : job ? <OfJob name={job} /> : <OfDag name={dag ?? ''} task={task} />;
}
