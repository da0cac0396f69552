import { ScrollText } from 'lucide-react';
import { Link } from 'wouter';
import { WhyDocument, type ReasonFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { paths } from '@/lib/url';
import { DagLink, DatasetLink, RunLink } from '@/ui/links';
import { Loaded } from '@/ui/Loaded';
import { Ago, Sentence, Words } from '@/ui/Time';
import './explain.css';

/** A chain can run through any DAG, and through pools and runners, so any event may change it. */
export const WHY_LIVENESS = { refreshOn: () => true, every: 15_000 };

export const useWhy = (id: string) => useApi(WhyDocument, { id }, WHY_LIVENESS);

/** Why a DAG, a run or a task instance is not moving. */
export function Why({ id, fine }: { id: string; fine: string }) {
  return (
    <Loaded query={useWhy(id)}>
      {({ why }) =>
        why.length ? (
          <Chain reasons={why} />
        ) : (
          <p className="quiet">
            <Words text={fine} />
          </p>
        )
      }
    </Loaded>
  );
}

const DEEPEST_INDENT = 8;

export function Chain({ reasons }: { reasons: ReasonFragment[] }) {
  return (
    <ol className="chain" aria-label="Reasons">
      {reasons.map((reason, index) => (
        <li
          key={index}
          className={reason.root ? 'root' : undefined}
          data-nested={reason.depth > 0}
          style={{ marginLeft: Math.min(reason.depth, DEEPEST_INDENT) * 16 }}
        >
          <p className="wrap">
            <Sentence parts={reason.sentence} zone={reason.timezone} />
          </p>
          <ReasonLinks reason={reason} />
        </li>
      ))}
    </ol>
  );
}

function ReasonLinks({ reason }: { reason: ReasonFragment }) {
  const { dagName, runId, logicalDate, timezone, taskName, taskInstanceId, datasetUri, owner, until, root, kind } = reason;
  return (
    <div className="row small quiet">
      {root && <span className="tag bad">Root cause</span>}
      {dagName && <DagLink name={dagName} />}
      {runId && logicalDate && <RunLink id={runId} logicalDate={logicalDate} dag={{ timezone }} />}
      {taskInstanceId && (
        <Link href={paths.task(taskInstanceId)} className="line">
          {kind === 'TASK_FAILED' || kind === 'CHECK_FAILED' ? (
            <>
              <ScrollText />
              Log of {taskName}
            </>
          ) : (
            taskName
          )}
        </Link>
      )}
      {datasetUri && <DatasetLink uri={datasetUri} />}
      {root && owner && <span>Owner: {owner}</span>}
      {until && (
        <span>
          Due <Ago at={until} />
        </span>
      )}
    </div>
  );
}
