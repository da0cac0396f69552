import type { VirtualItem } from '@tanstack/react-virtual';
import { useState } from 'react';
import { Link } from 'wouter';
import { nodesOf } from '@/api/client';
import { ofKind } from '@/api/feed';
import { DagNamesDocument, DagRowsDocument, DagTagsDocument, type DagWhereInput } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { TriggerDialog } from '@/features/actions/TriggerDialog';
import { oneOf, useParams } from '@/lib/url';
import { plural } from '@/lib/words';
import { Filter, SearchBox } from '@/ui/Form';
import { DagLink } from '@/ui/links';
import { Empty, Loaded } from '@/ui/Loaded';
import { Page, Tabs } from '@/ui/Page';
import { useRows } from '@/ui/useRows';
import { Cells } from './Cells';
import './dags.css';

const TABS = {
  all: { active: true },
  active: { active: true, paused: false },
  paused: { active: true, paused: true },
  removed: { active: false },
};
const TAB_IDS = Object.keys(TABS) as (keyof typeof TABS)[];

export default function DagList() {
  const { q, tag, tab: tabParam } = useParams();
  const tab = oneOf(tabParam, TAB_IDS) ?? 'all';
  const where: DagWhereInput = { ...TABS[tab], tag, or: q ? [{ nameContainsFold: q }, { ownerContainsFold: q }] : undefined };
  const names = useApi(DagNamesDocument, { where }, { refreshOn: ofKind('DAG_CHANGE'), keepPrevious: true });
  const tags = useApi(DagTagsDocument, {}, { refreshOn: ofKind('DAG_CHANGE'), enabled: !!names.data }).data?.dagTags ?? [];
  return (
    <Page title="DAGs" tabs={<Tabs label="Which DAGs" ids={TAB_IDS} current={tab} />}>
      <div className="fill">
        <div className="toolbar">
          <SearchBox label="Name or owner" />
          <Filter label="Tag" param="tag" options={tags.map((one) => one.tag)} name={String} />
          <span className="grow" />
          <output className="quiet">{names.data && plural(names.data.dagNames.length, 'DAG')}</output>
        </div>
        <Loaded query={names}>
          {({ dagNames }) =>
            dagNames.length ? (
              <Rows key={`${tab}/${tag}/${q}`} names={dagNames} />
            ) : q || tag || tab !== 'all' ? (
              <Empty title="No DAG matches">
                <Link href="/dags">Show them all</Link>
              </Empty>
            ) : (
              <Empty title="No DAGs yet">
                Start the server with <code>--dags FOLDER</code>, and they will appear here as you save them.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}

const ROW = 48;
const HEAD = 32;
/** The list holds only names. The rest is read for the chunks that are in sight. */
const CHUNK = 25;

function Rows({ names }: { names: string[] }) {
  const { attach, items, total } = useRows(names.length, ROW, HEAD);
  const [triggering, setTriggering] = useState<string>();
  return (
    <div className="scroll" ref={attach}>
      <div role="table" aria-label="DAGs" aria-rowcount={names.length + 1} className="dag-list" style={{ height: total }}>
        <div role="row" className="dag-row head">
          {['On', 'DAG', 'Owner', 'Schedule', 'Recent runs', 'Last run', 'Next run', 'Actions'].map((name) => (
            <span key={name} role="columnheader">
              <span className={name === 'Actions' ? 'unseen' : undefined}>{name}</span>
            </span>
          ))}
        </div>
        {[...Map.groupBy(items, ({ index }) => index - (index % CHUNK))].map(([first, shown]) => (
          <Chunk key={first} names={names.slice(first, first + CHUNK)} items={shown} onTrigger={setTriggering} />
        ))}
      </div>
      {triggering && <TriggerDialog dag={triggering} onClose={() => setTriggering(undefined)} />}
    </div>
  );
}

function Chunk({ names, items, onTrigger }: { names: string[]; items: VirtualItem[]; onTrigger: (name: string) => void }) {
  const { data, error } = useApi(
    DagRowsDocument,
    { names },
    {
      refreshOn: ({ kind, state, dagName }) =>
        state === 'FILE' || ((kind === 'RUN_STATE' || kind === 'RUN_CHANGE' || kind === 'DAG_CHANGE') && names.includes(dagName ?? '')),
      keepPrevious: true,
    },
  );
  const dags = data ? nodesOf(data.dags) : [];
  return items.map(({ index, start }) => {
    const name = names[index % CHUNK]!;
    const dag = dags.find((one) => one.name === name);
    return (
      <div key={name} role="row" aria-rowindex={index + 2} className="dag-row" style={{ top: start }}>
        {dag ? (
          <Cells dag={dag} onTrigger={onTrigger} />
        ) : (
          <>
            <span />
            <span role="cell" className="line">
              <DagLink name={name} />
              <span className="bad clip">{error?.message}</span>
            </span>
          </>
        )}
      </div>
    );
  });
}
