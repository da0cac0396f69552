interface Subjects {
  dag?: { id: string; name: string };
  run?: { id: string; dag: { canOperate: boolean } };
}

/** Queries to begin with, by title. Each works as it is and changes nothing, so one that needs a DAG or a run is left out without it. */
export const starters = ({ dag, run }: Subjects): Record<string, string | false | undefined> => ({
  'DAGs and their latest runs': `query Dags {
  dags(first: 20, orderBy: { field: NAME }) {
    edges {
      node {
        name
        schedule
        paused
        recentRuns(count: 3) { id state logicalDate }
      }
    }
  }
}
`,
  'Failed runs': `query Failed {
  runs(last: 10, where: { state: FAILED }) {
    edges {
      node { id logicalDate dag { name owner } taskCounts { state count } }
    }
  }
}
`,
  'Why is it waiting?':
    dag &&
    `# The ID may be that of a run, a task instance or a DAG.
query Why {
  why(id: "${run?.id ?? dag.id}") { depth kind root message }
}
`,
  'Deadlines at risk': `query Risks {
  risks { dagName message deadline expectedEnd missed }
}
`,
  'What lies downstream?':
    dag &&
    `query Downstream {
  lineage(from: { dag: ${JSON.stringify(dag.name)} }, direction: DOWNSTREAM, kinds: [DAG, DATASET]) {
    nodes { kind name depth }
  }
}
`,
  'What would a clear touch?':
    run?.dag.canOperate &&
    `# Without dryRun, this really clears the run.
mutation Clear {
  clear(run: "${run.id}", dryRun: true) { count taskInstances(limit: 20) { taskName state } }
}
`,
  'Follow events': `subscription Events {
  events(kinds: [RUN_STATE, DATASET_UPDATE]) { cursor kind state dagName datasetUri }
}
`,
});
