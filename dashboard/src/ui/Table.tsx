import { ArrowDown, ArrowUp } from 'lucide-react';
import { getCoreRowModel, getSortedRowModel, useReactTable, type RowSelectionState } from '@tanstack/react-table';
import { useState, type ReactNode } from 'react';
import { Empty } from './Loaded';

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ReactNode;
  /** Makes the column sortable. Only for a table that holds its whole list. */
  sort?: (row: Row) => string | number;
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
  bulk?: { allowed: (row: Row) => boolean; actions: (rows: Row[]) => ReactNode };
}

export function Table<Row>({ label, rows, columns, rowKey, empty, hint, bulk: offered }: TableProps<Row>) {
  const bulk = offered && rows.some(offered.allowed) ? offered : undefined;
  const [rowSelection, onRowSelectionChange] = useState<RowSelectionState>({});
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
    <div className="table-frame">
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
            {columns.map(({ name, sort, actions }) => {
              const column = table.getColumn(name);
              const order = column?.getIsSorted();
              return (
                <th key={name} className={actions ? 'shrink' : undefined} aria-sort={order ? `${order}ending` : undefined}>
                  {sort ? (
                    <button className="line" onClick={column?.getToggleSortingHandler()}>
                      {name}
                      {order && (order === 'asc' ? <ArrowUp /> : <ArrowDown />)}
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
          {bulk.actions(chosen)}
        </div>
      )}
    </div>
  );
}
