import { nodeOf, request } from '@/api/client';
import { RenderedDocument, RenderTaskDocument, XComsDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { Empty, Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { membersOf, Value } from '@/ui/Value';
import { TryPicker, useTry } from './TryPicker';
import { about, type Props } from './useInstance';

function Named({ values, empty }: { values: [string, unknown][]; empty: string }) {
  if (!values.length) return <Empty title={empty} />;
  return (
    <Scroll className="scroll stack pad">
      {values.map(([name, value]) => (
        <div key={name} className="stack tight">
          <b className="wrap">{name}</b>
          <Value of={value} />
        </div>
      ))}
    </Scroll>
  );
}

export function Rendered({ instance }: Props) {
  const { id, run, taskName, mapIndex } = instance;
  const number = useTry(instance)?.number;
  const query = useLive(
    ['rendered', id, number],
    async (signal) => {
      if (number)
        return (
          nodeOf((await request(RenderedDocument, { id }, signal)).node, 'TaskInstance').tries.find((one) => one.number === number)
            ?.rendered ?? null
        );
      return (
        await request(
          RenderTaskDocument,
          { dag: run.dag.name, task: taskName, logicalDate: run.logicalDate, conf: run.conf, mapIndex: Math.max(mapIndex, 0) },
          signal,
        )
      ).renderTask;
    },
    about(id),
  );
  return (
    <>
      <div className="toolbar">
        {number ? (
          <TryPicker instance={instance} />
        ) : (
          <span className="quiet">It has not run. This is a preview, from the DAG's current version.</span>
        )}
      </div>
      <Loaded query={query}>{(rendered) => <Named values={membersOf(rendered)} empty="It has no templated fields" />}</Loaded>
    </>
  );
}

export function XComs({ instance: { id } }: Props) {
  const query = useLive(
    ['xcoms', id],
    async (signal) => nodeOf((await request(XComsDocument, { id }, signal)).node, 'TaskInstance').xcoms,
    about(id),
  );
  return (
    <Loaded query={query}>
      {(xcoms) => (
        <Named values={xcoms.map(({ key, value, secret }) => [secret ? `${key} (secret)` : key, value])} empty="It has left no XComs" />
      )}
    </Loaded>
  );
}
