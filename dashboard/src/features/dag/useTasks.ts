import { useQuery } from '@tanstack/react-query';
import { allPages, nodeOf, request } from '@/api/client';
import { TaskDocsDocument, VersionTaskDocument, VersionTasksDocument } from '@/api/generated';

/** The tasks and groups of a DAG's version, which never change. */
export function useTasks(id: string) {
  return useQuery({
    queryKey: ['version', id],
    staleTime: Infinity,
    queryFn: async ({ signal }) => {
      let groups: { name: string; parent: string }[] = [];
      const tasks = await allPages(async (after) => {
        const version = nodeOf((await request(VersionTasksDocument, { id, after }, signal)).node, 'DagVersion');
        groups = version.groups;
        return version.tasks;
      });
      return { tasks, groups };
    },
  });
}

/** One task of a version. */
export function useTask(id: string, name: string) {
  return useQuery({
    queryKey: ['version', id, 'task', name],
    staleTime: Infinity,
    queryFn: async ({ signal }) => nodeOf((await request(VersionTaskDocument, { id, name }, signal)).node, 'DagVersion').task,
  });
}

const PAGE = 1000;

/** The docs of those tasks of a version that have any. */
export function useTaskDocs(id: string) {
  return useQuery({
    queryKey: ['version', id, 'docs'],
    staleTime: Infinity,
    queryFn: async ({ signal }) => {
      const docs: { name: string; docMd: string }[] = [];
      for (;;) {
        const { node } = await request(TaskDocsDocument, { id, first: PAGE, after: docs.at(-1)?.name }, signal);
        const page = nodeOf(node, 'DagVersion').documentedTasks;
        docs.push(...page.map(({ name, settings }) => ({ name, docMd: settings.docMd })));
        if (page.length < PAGE) return docs;
      }
    },
  });
}
