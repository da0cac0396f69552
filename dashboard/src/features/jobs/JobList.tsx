import { Link } from 'wouter';
import { ofKind } from '@/api/feed';
import { JobsDocument, type JobRunState } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { rooted } from '@/lib/root';
import { oneOf, paths, useParams } from '@/lib/url';
import { Filter, SearchBox } from '@/ui/Form';
import { keyset, List } from '@/ui/List';
import { Page } from '@/ui/Page';
import { StateLabel } from '@/ui/State';
import { Ago, Duration } from '@/ui/Time';

const STATES: JobRunState[] = ['FAILED', 'RUNNING', 'COMPLETE', 'ABORTED', 'UNKNOWN'];

export default function JobList() {
  const { q, state, page } = useParams();
  const query = useApi(
    JobsDocument,
    { text: q, after: page, state: oneOf(state, STATES) },
    { refreshOn: ofKind('JOB_STATE'), keepPrevious: true },
  );
  return (
    <Page title="Outside jobs" about="Spark, dbt, Airflow and other jobs that run elsewhere, and report here through OpenLineage.">
      <div className="fill">
        <div className="toolbar">
          <SearchBox label="Search by name" />
          <Filter label="State" param="state" options={STATES} />
        </div>
        <List
          query={query}
          page={({ jobs }) => keyset(jobs, (job) => job.name)}
          label="Outside jobs"
          rowKey={(row) => row.name}
          empty={q || state ? 'No job matches' : 'No job has reported yet'}
          hint={
            !q &&
            !state && (
              <>
                Point an OpenLineage client at <code>{location.origin + rooted('/')}</code>, with a token that has the reporter role.
              </>
            )
          }
          columns={[
            { name: 'Job', cell: (row) => <Link href={paths.job(row.name)}>{row.localName}</Link> },
            { name: 'Namespace', cell: (row) => row.namespace },
            { name: 'Run by', cell: (row) => row.integration && <span className="tag">{row.integration}</span> },
            { name: 'Last run', cell: ({ lastRun }) => lastRun && <StateLabel state={lastRun.state} /> },
            { name: 'Started', cell: (row) => <Ago at={row.lastRun?.startedAt} /> },
            { name: 'Duration', cell: ({ lastRun }) => lastRun && <Duration of={lastRun} /> },
          ]}
        />
      </div>
    </Page>
  );
}
