import { useState } from 'react';
import { Link } from 'wouter';
import { nodesOf } from '@/api/client';
import { ofKind } from '@/api/feed';
import { UpdateConsumersDocument, type ConsumersFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths } from '@/lib/url';
import { number } from '@/lib/words';
import { Problem } from '@/ui/Loaded';
import { Mark, stateOf } from '@/ui/State';

/** The runs that consumed an update: the first few, and the rest when they are asked for. */
export function ConsumedBy({ update, first }: { update: string; first: ConsumersFragment }) {
  const [wanted, setWanted] = useState(false);
  const { data, error } = useApi(UpdateConsumersDocument, { id: update }, { enabled: wanted, refreshOn: ofKind('RUN_STATE') });
  const page = data?.node?.__typename === 'DataUpdate' ? data.node.inputs : first;
  const inputs = nodesOf(page);
  const rest = page.totalCount - inputs.length;
  return (
    <div className="wrap">
      <ul className="flowing">
        {[...new Map(inputs.map(({ run }) => [run.id, run])).values()].map((run) => (
          <li key={run.id}>
            <Link className="line" href={paths.run(run.id)}>
              <Mark state={stateOf(run)} />
              {run.dag.name}
            </Link>
          </li>
        ))}
        {rest > 0 && (
          <li className="quiet">
            {wanted ? (
              `And ${number(rest)} more`
            ) : (
              <button className="link" onClick={() => setWanted(true)}>
                Show {number(rest)} more
              </button>
            )}
          </li>
        )}
      </ul>
      <Problem error={error} />
    </div>
  );
}
