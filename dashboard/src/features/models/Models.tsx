import { ArrowLeft } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { nodeOf, request } from '@/api/client';
import { ModelsDocument, ModelSqlDocument, type ModelFragment, type ModelState } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { TryPicker, useTry } from '@/features/tasks/TryPicker';
import { about, type Props } from '@/features/tasks/useInstance';
import { elapsed } from '@/lib/time';
import { setParams, useParams, withParams } from '@/lib/url';
import { sentence } from '@/lib/words';
import { DatasetLink } from '@/ui/links';
import { Empty, Loaded } from '@/ui/Loaded';
import { Scroll } from '@/ui/Page';
import { Table, type Column } from '@/ui/Table';
import { Duration } from '@/ui/Time';
import { Value } from '@/ui/Value';
import { MARKS, matching, tally, urgency } from './models';

/** More rows than this would slow the page while dbt runs. */
const MOST_ROWS = 500;

const Label = ({ state, count }: { state: ModelState; count?: number }) => (
  <span className="line">
    <i className="mark" data-state={MARKS[state]} />
    {count === undefined ? sentence(state) : `${count} ${state.toLowerCase()}`}
  </span>
);

/** A model whose try ended under it has no end of its own. */
const Took = ({ model }: { model: ModelFragment }) => (model.endedAt || model.state === 'RUNNING' ? <Duration of={model} /> : null);

/** The models of a dbt task in one try, or the one that is chosen. */
export function Models({ instance }: Props) {
  const { model } = useParams();
  const number = useTry(instance)?.number;
  return model ? <OneModel id={instance.id} number={number} model={model} /> : <AllModels instance={instance} number={number} />;
}

function AllModels({ instance, number }: Props & { number?: number }) {
  const { id } = instance;
  const search = useSearch();
  const [text, setText] = useState('');
  const query = useLive(
    ['models', id, number],
    async (signal) => nodeOf((await request(ModelsDocument, { id, try: number }, signal)).node, 'TaskInstance').models,
    about(id),
  );
  const found = matching(query.data ?? [], text);
  const columns: Column<ModelFragment>[] = [
    {
      name: 'Model',
      sort: ({ name }) => name,
      cell: ({ name, uniqueId }) => <Link href={withParams(search, { model: uniqueId })}>{name}</Link>,
    },
    { name: 'State', sort: ({ state }) => urgency(state), cell: ({ state }) => <Label state={state} /> },
    { name: 'Time', sort: (row) => elapsed(row, Date.now()) ?? -1, cell: (row) => <Took model={row} /> },
    { name: 'Rows', sort: ({ rows }) => rows ?? -1, cell: ({ rows }) => rows?.toLocaleString() },
    { name: 'Error', cell: ({ error }) => <span className="wrap">{error}</span> },
  ];
  return (
    <>
      <div className="toolbar">
        <TryPicker instance={instance} />
        <input type="search" aria-label="Find a model" placeholder="Find a model" value={text} onChange={(e) => setText(e.target.value)} />
        {tally(query.data ?? []).map(([state, count]) => (
          <Label key={state} state={state} count={count} />
        ))}
      </div>
      <Loaded query={query}>
        {(all) => (
          <Scroll>
            <Table
              label="Models"
              rows={found.slice(0, MOST_ROWS)}
              rowKey={({ uniqueId }) => uniqueId}
              columns={columns}
              empty={all.length ? 'No model has that name' : 'This try has told of no model'}
            />
            {found.length > MOST_ROWS && <p className="quiet pad">{found.length - MOST_ROWS} more. Type a name to find one.</p>}
          </Scroll>
        )}
      </Loaded>
    </>
  );
}

function OneModel({ id, number, model }: { id: string; number?: number; model: string }) {
  const query = useLive(
    ['model', id, number, model],
    async (signal) => nodeOf((await request(ModelSqlDocument, { id, try: number, model }, signal)).node, 'TaskInstance').models,
    about(id),
  );
  const [shown] = query.data ?? [];
  return (
    <>
      <div className="toolbar">
        <button className="button icon" aria-label="All models" onClick={() => setParams({ model: null })}>
          <ArrowLeft />
        </button>
        <b>{shown?.name ?? model}</b>
        {shown && (
          <>
            <Label state={shown.state} />
            <Took model={shown} />
            {shown.rows !== null && <span>{shown.rows.toLocaleString()} rows</span>}
          </>
        )}
      </div>
      <Loaded query={query}>
        {([one]) =>
          one ? (
            <Scroll className="scroll stack pad">
              <DatasetLink uri={one.datasetUri} />
              {one.error && <Value of={one.error} />}
              <h2>Compiled SQL</h2>
              {one.compiledSql ? <Value of={one.compiledSql} /> : <span className="quiet">dbt has compiled none for it in this try.</span>}
            </Scroll>
          ) : (
            <Empty title="This try does not have this model" />
          )
        }
      </Loaded>
    </>
  );
}
