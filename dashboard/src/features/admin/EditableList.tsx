import { Pencil, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Operation } from '@/api/client';
import { useApi } from '@/api/hooks';
import { useMe } from '@/app/session';
import { useParams } from '@/lib/url';
import { sentence } from '@/lib/words';
import { ConfirmButton, FormDialog, Opener } from '@/ui/Dialog';
import { SearchBox, type Form } from '@/ui/Form';
import { keyset, List, type ListProps } from '@/ui/List';
import { SETTINGS } from './liveness';

interface Named {
  name: string;
  revision: string;
}

/** A kind of named thing that admins add, edit and delete. */
export interface Kind<Item> {
  noun: string;
  Fields: (props: { item?: Item }) => ReactNode;
  /** What it returns is shown in place of the fields. `ifRevision` has the server refuse a name that is taken, or an item that has changed. */
  save: (form: Form, ifRevision: string, item?: Item) => Promise<ReactNode | void>;
  remove: (name: string) => Promise<unknown>;
  /** What follows from deleting one. */
  consequence: string;
  /** What the footer of its form begins with. */
  aside?: ReactNode;
  moreButtons?: (item: Item) => ReactNode;
}

/** Edits an item or, with none, adds one. */
function EditButton<Item extends Named>({ kind: { noun, Fields, save, aside }, item }: { kind: Kind<Item>; item?: Item }) {
  const title = item ? `Edit ${item.name}` : `Add a ${noun}`;
  return (
    <Opener label={title} icon={item ? Pencil : Plus} look={item ? 'icon' : 'primary'} detached>
      {(close) => (
        <FormDialog title={title} confirm="Save" submit={(form) => save(form, item?.revision ?? '', item)} aside={aside} onClose={close}>
          <Fields item={item} />
        </FormDialog>
      )}
    </Opener>
  );
}

interface Props<Data, Item> extends Pick<ListProps<Data, Item>, 'query' | 'page' | 'columns' | 'hint' | 'empty'> {
  kind: Kind<Item>;
  /** What the toolbar begins with. */
  lead: ReactNode;
  /** More buttons for the toolbar. */
  tools?: ReactNode;
}

/** The things of a kind. Admins alone get its buttons. */
export function EditableList<Data, Item extends Named>({ kind, lead, tools, columns, ...list }: Props<Data, Item>) {
  const { canAdmin } = useMe();
  const buttons = (item: Item) => (
    <div className="row">
      {kind.moreButtons?.(item)}
      <EditButton kind={kind} item={item} />
      <ConfirmButton
        label={`Delete ${item.name}`}
        icon={Trash2}
        look="icon"
        title={`Delete the ${kind.noun} ${item.name}`}
        confirm="Delete"
        act={() => kind.remove(item.name)}
      >
        {kind.consequence}
      </ConfirmButton>
    </div>
  );
  return (
    <>
      <div className="toolbar">
        <div className="lead quiet">{lead}</div>
        {tools}
        {canAdmin && <EditButton kind={kind} />}
      </div>
      <List
        {...list}
        label={`${sentence(kind.noun)}s`}
        rowKey={(row) => row.name}
        columns={canAdmin ? [...columns, { name: 'Actions', actions: true, cell: buttons }] : columns}
      />
    </>
  );
}

interface SearchedProps<Data, Item> extends Pick<Props<Data, Item>, 'kind' | 'columns' | 'hint' | 'tools'> {
  operation: Operation<Data, { text?: string | null; after?: string | null }>;
  rows: (data: Data) => Item[];
}

/** An EditableList that the server searches and pages by name. */
export function SearchedList<Data, Item extends Named>({ operation, rows, hint, ...list }: SearchedProps<Data, Item>) {
  const { q, page } = useParams();
  return (
    <EditableList
      {...list}
      lead={<SearchBox label="Search by name" />}
      query={useApi(operation, { text: q, after: page }, SETTINGS)}
      page={(data) => keyset(rows(data), (row) => row.name)}
      empty={q ? `No ${list.kind.noun} matches` : `No ${list.kind.noun}s`}
      hint={!q && hint}
    />
  );
}
