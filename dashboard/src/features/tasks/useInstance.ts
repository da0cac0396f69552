import { nodeOf, request } from '@/api/client';
import { InstanceDocument, type InstanceFragment } from '@/api/generated';
import { useLive } from '@/api/hooks';

export type Props = { instance: InstanceFragment };

/** Follows the events of one task instance. */
export const about = (id: string) => ({ refreshOn: ({ taskInstanceId }: { taskInstanceId: string | null }) => taskInstanceId === id });

export const useInstance = (id: string) =>
  useLive(
    ['instance', id],
    async (signal): Promise<InstanceFragment> => nodeOf((await request(InstanceDocument, { id }, signal)).node, 'TaskInstance'),
    about(id),
  );
