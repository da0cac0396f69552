import { nodeOf, request } from '@/api/client';
import { InstanceChecksDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { TryPicker, useTry } from '@/features/tasks/TryPicker';
import { about, type Props } from '@/features/tasks/useInstance';
import { DatasetLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Table } from '@/ui/Table';
import { RESULT_COLUMN } from './parts';

/** The results of a task's checks in one try. */
export function InstanceChecks({ instance }: Props) {
  const { id } = instance;
  const number = useTry(instance)?.number;
  const query = useLive(
    ['checks', id, number],
    async (signal) => nodeOf((await request(InstanceChecksDocument, { id, try: number }, signal)).node, 'TaskInstance').checks,
    about(id),
  );
  return (
    <>
      <div className="toolbar">
        <TryPicker instance={instance} />
      </div>
      <Loaded query={query}>
        {(results) => (
          <Scroll>
            <Table
              label="Checks"
              rows={results}
              rowKey={(result) => result.id}
              empty="No check has a result in this try"
              columns={[
                { name: 'Check', cell: ({ name }) => name },
                RESULT_COLUMN,
                { name: 'Dataset', cell: ({ uri }) => uri && <DatasetLink uri={uri} /> },
              ]}
            />
          </Scroll>
        )}
      </Loaded>
    </>
  );
}
