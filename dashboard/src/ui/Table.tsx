import { ArrowDown, ArrowUp, ChevronsUpDown } from 'lucide-react';
import { getCoreRowModel, getSortedRowModel, useReactTable, type RowSelectionState } from '@tanstack/react-table';
import { useState, type ReactNode } from 'react';
import { setFilter, useParams } from '@/lib/url';
import { Empty } from './Loaded';
import { Scroll } from './Page';

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ReactNode;
  /** Makes the column sortable. Only for a table that holds its whole list. */
  sort?: (row: Row) => string | number;
  /** Makes the column sortable by the server: its heading puts this into the parameter `sort`, then with a minus before it. */
  orderBy?: string;
  /** A column of buttons: as narrow as can be, and with no visible heading. */
  actions?: boolean;
}

export interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  rowKey: (row: Row) => string;
  empty: string;
  hint?: ReactNode;
  /** Gives rows check boxes, and shows actions for those that are checked. */
  bulk?: { allowed: (row: Row) => boolean; actions: (rows: Row[], untick: (done: Row[]) => void) => ReactNode };
}

export function Table<Row>({ label, rows, columns, rowKey, empty, hint, bulk: offered }: TableProps<Row>) {
  const bulk = offered && rows.some(offered.allowed) ? offered : undefined;
  const [rowSelection, onRowSelectionChange] = useState<RowSelectionState>({});
  const { sort: asked } = useParams();
  const keep = (wanted: (key: string) => boolean) =>
    onRowSelectionChange((ticks) => Object.fromEntries(Object.entries(ticks).filter(([key]) => wanted(key))));
  // A row that leaves a live list must not come back ticked.
  const present = new Set(rows.map(rowKey));
  if (Object.keys(rowSelection).some((key) => !present.has(key))) keep((key) => present.has(key));
  const untick = (done: Row[]) => keep((key) => !done.some((row) => rowKey(row) === key));
  const table = useReactTable({
    data: rows,
    columns: columns.map(({ name, sort }) => ({ id: name, accessorFn: sort ?? (() => 0), enableSorting: !!sort })),
    getRowId: rowKey,
    getCoreRowModel: getCoreRowModel(),
    getSortedRowModel: getSortedRowModel(),
    autoResetAll: false,
    enableRowSelection: (row) => !!bulk?.allowed(row.original),
    state: { rowSelection },
    onRowSelectionChange,
  });
  if (!rows.length) return <Empty title={empty}>{hint}</Empty>;
  const chosen = table.getSelectedRowModel().rows.map((row) => row.original);
  return (
    <Scroll className="table-frame">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {bulk && (
              <th className="shrink">
                <input
                  type="checkbox"
                  aria-label="Select all"
                  checked={chosen.length > 0 && table.getIsAllRowsSelected()}
                  onChange={table.getToggleAllRowsSelectedHandler()}
                />
              </th>
            )}
            {columns.map(({ name, sort, orderBy, actions }) => {
              const column = table.getColumn(name);
              const order = orderBy ? (asked === orderBy ? 'asc' : asked === `-${orderBy}` && 'desc') : column?.getIsSorted();
              const turn = () => setFilter({ sort: order === 'asc' ? `-${orderBy}` : order ? null : orderBy });
              return (
                <th key={name} className={actions ? 'shrink' : undefined} aria-sort={order ? `${order}ending` : undefined}>
                  {sort || orderBy ? (
                    <button className="line" onClick={orderBy ? turn : column?.getToggleSortingHandler()}>
                      {name}
                      {order === 'asc' ? <ArrowUp /> : order ? <ArrowDown /> : <ChevronsUpDown className="sortable" />}
                    </button>
                  ) : (
                    <span className={actions ? 'unseen' : undefined}>{name}</span>
                  )}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {table.getRowModel().rows.map((row, index) => (
            <tr key={row.id}>
              {bulk && (
                <td>
                  {row.getCanSelect() && (
                    <input
                      type="checkbox"
                      aria-label={`Select row ${index + 1}`}
                      checked={row.getIsSelected()}
                      onChange={row.getToggleSelectedHandler()}
                    />
                  )}
                </td>
              )}
              {columns.map(({ name, cell }) => (
                <td key={name}>{cell(row.original)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {bulk && chosen.length > 0 && (
        <div className="bulk row" role="group" aria-label="Actions on the selection">
          <b>{chosen.length} selected</b>
          {bulk.actions(chosen, untick)}
        </div>
      )}
    </Scroll>
  );
}
