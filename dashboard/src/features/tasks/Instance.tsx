import { type InstanceFragment } from '@/api/generated';
import { TaskActions } from '@/features/actions/Changes';
import { targetsOf } from '@/features/actions/targets';
import { InstanceApproval } from '@/features/approvals/InstanceApproval';
import { InstanceChecks } from '@/features/checks/InstanceChecks';
import { Impact } from '@/features/explain/Impact';
import { Why } from '@/features/explain/Why';
import { Log } from '@/features/logs/Log';
import { Models } from '@/features/models/Models';
import { oneOf, useParams } from '@/lib/url';
import { instanceName } from '@/lib/words';
import { Empty } from '@/ui/Loaded';
import { Scroll, Tabs } from '@/ui/Page';
import { Words } from '@/ui/Time';
import { Details } from './Details';
import { TryPicker, useTry } from './TryPicker';
import { type Props } from './useInstance';
import { Rendered, XComs } from './Values';

const TABS = ['log', 'models', 'checks', 'why', 'rendered', 'xcoms', 'details'] as const;

/** With no tab chosen, an instance that has run shows its log, and one that has not, or has asked a person, shows why. */
function useTab({ tryNumber, state, approval }: InstanceFragment) {
  const ran = tryNumber > 0 && !approval && state !== 'DEFERRED' && state !== 'UPSTREAM_FAILED';
  return oneOf(useParams().tab, TABS) ?? (ran ? 'log' : 'why');
}

export function InstanceTabs({ instance }: Props) {
  const current = useTab(instance);
  const lacks: Partial<Record<typeof current, boolean>> = { models: !instance.hasModels, checks: instance.checks.length === 0 };
  return (
    <Tabs label="Task instance" ids={TABS.filter((tab) => tab === current || !lacks[tab])} current={current} names={{ xcoms: 'XComs' }} />
  );
}

export function InstanceButtons({ instance }: Props) {
  const { run } = instance;
  return (
    run.dag.canOperate &&
    run.kind !== 'TRACKED' && <TaskActions what={instanceName(instance)} targets={targetsOf([{ ...instance, runId: run.id }])} />
  );
}

export function InstanceBody({ instance }: Props) {
  const views = { log: Logs, models: Models, checks: InstanceChecks, why: Reasons, rendered: Rendered, xcoms: XComs, details: Details };
  const View = views[useTab(instance)];
  return <View instance={instance} />;
}

function Logs({ instance }: Props) {
  const chosen = useTry(instance);
  if (!chosen)
    return (
      <Empty title="It has not run, so it has no log">
        <Words text={instance.error} />
      </Empty>
    );
  return (
    <Log key={`${instance.id}/${chosen.number}`} id={instance.id} number={chosen.number} name={instance.taskName} error={chosen.error}>
      <TryPicker instance={instance} />
    </Log>
  );
}

function Reasons({ instance: { id, state, error, approval } }: Props) {
  return (
    <Scroll className="scroll stack pad">
      {approval && <InstanceApproval id={id} />}
      <Why id={id} fine={error || (state === 'SUCCESS' ? 'It succeeded.' : 'Nothing holds it back.')} />
      <h2>Impact</h2>
      <Impact id={id} />
    </Scroll>
  );
}
