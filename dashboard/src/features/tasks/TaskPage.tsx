import { Link, useParams as useRoute } from 'wouter';
import { paths } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { RunLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { StateLabel } from '@/ui/State';
import { Ago, Duration } from '@/ui/Time';
import { InstanceBody, InstanceButtons, InstanceTabs } from './Instance';
import { useInstance } from './useInstance';

export default function TaskPage() {
  const query = useInstance(useRoute().id ?? '');
  const instance = query.data;
  return (
    <Page
      title={instance ? instanceName(instance) : 'Task instance'}
      badges={instance && <StateLabel state={instance.state} />}
      actions={instance && <InstanceButtons instance={instance} />}
      tabs={instance && <InstanceTabs instance={instance} />}
      about={
        instance && (
          <>
            <Link href={paths.dag(instance.run.dag.name, '', { run: instance.run.id, task: instance.taskName })}>
              {instance.run.dag.name}
            </Link>
            <span className="line">
              Run
              <RunLink {...instance.run} />
            </span>
            {instance.startedAt && (
              <span>
                Started <Ago at={instance.startedAt} /> · <Duration of={instance} />
              </span>
            )}
          </>
        )
      }
    >
      <div className="fill">
        <Loaded query={query}>{(loaded) => <InstanceBody instance={loaded} />}</Loaded>
      </div>
    </Page>
  );
}
