import { ChevronDown, ChevronRight } from 'lucide-react';
import { memo, useLayoutEffect, useMemo, useRef, type CSSProperties, type KeyboardEvent, type MouseEvent } from 'react';
import type { GridRunFragment } from '@/api/generated';
import { selecting } from '@/features/dag/Selection';
import { STATE_OF } from '@/lib/states';
import { elapsed, formatDuration } from '@/lib/time';
import { namesIn, setParams, toggled, useParams } from '@/lib/url';
import { sentence } from '@/lib/words';
import { KindIcon, stateName, stateOf } from '@/ui/State';
import { clock, useDagTime } from '@/ui/Time';
import { useRows } from '@/ui/useRows';
import type { Line } from './grid';
import './grid.css';

// These match grid.css.
const ROW = 22;
const HEAD = 116;
const COLUMN = 18;
/** The width of a letter of a task's name, with some to spare. */
const LETTER = 7.3;

const MOVES: Record<string, [number, number]> = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  PageUp: [-20, 0],
  PageDown: [20, 0],
};

/** Tasks by runs. It is one stop for the Tab key, and the arrow keys move the selection. Line -1 is that of the runs themselves. */
export function Matrix({ runs, lines, zone }: { zone: string; runs: GridRunFragment[]; lines: Line[] }) {
  const { run, task, fold } = useParams();
  const { attach, list, items, total } = useRows(lines.length, ROW, HEAD);
  const body = useRef<HTMLDivElement>(null);
  const column = runs.findIndex(({ id }) => id === run);
  const line = lines.findIndex(({ name }) => name === task);
  const toggle = (name: string) => setParams({ fold: toggled(namesIn(fold), name) }, { replace: true });

  const widest = useMemo(() => lines.reduce((most, { label, depth }) => Math.max(most, label.length * LETTER + depth * 16), 0), [lines]);

  const shown = runs[column]?.id;
  useLayoutEffect(() => {
    body.current
      ?.querySelector(shown ? '.run[aria-selected=true]' : '.run:last-child')
      ?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  }, [shown, runs.length]);

  const onClick = ({ target }: MouseEvent) => {
    const cell = (target as Element).closest<HTMLElement>('[aria-colindex]');
    const name = cell?.parentElement?.dataset.name;
    const chosen = runs[Number(cell?.ariaColIndex) - 2];
    if (chosen) setParams(selecting(chosen.id, name));
    else if (name && lines.find((one) => one.name === name)?.open !== undefined) toggle(name);
    else if (name) setParams(selecting(shown ?? runs.at(-1)?.id, name));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const move = MOVES[event.key];
    if (event.key === 'Escape') setParams(selecting(undefined));
    if (event.key === 'Enter' && task && lines[line]?.open !== undefined) toggle(task);
    if (!move) return;
    event.preventDefault();
    const toLine = Math.min(Math.max(line + move[0], -1), lines.length - 1);
    const toColumn = column < 0 ? runs.length - 1 : Math.min(Math.max(column + move[1], 0), runs.length - 1);
    setParams(selecting(runs[toColumn]?.id, lines[toLine]?.name), { replace: true });
    list.scrollToIndex(Math.max(toLine, 0));
  };

  return (
    <div
      className="scroll matrix"
      style={{ '--widest': `${Math.ceil(widest)}px` } as CSSProperties}
      ref={attach}
      role="grid"
      aria-label="Tasks by runs"
      aria-rowcount={lines.length + 1}
      tabIndex={0}
      onClick={onClick}
      onKeyDown={onKeyDown}
      aria-activedescendant={column >= 0 && (line < 0 || items.some(({ index }) => index === line)) ? 'chosen-cell' : undefined}
    >
      <div
        className="calm"
        role="rowgroup"
        ref={body}
        style={{ height: total, width: `calc(var(--names) + ${runs.length * COLUMN + 40}px)` }}
      >
        {column >= 0 && <div className="chosen-column" style={{ left: `calc(var(--names) + ${column * COLUMN}px)` }} />}
        <Runs zone={zone} runs={runs} column={column} active={line < 0} />
        {items.map(({ index, start }) => {
          const { name, ...rest } = lines[index]!;
          return <Row key={name} name={name} {...rest} index={index} top={start} column={index === line ? column : -1} />;
        })}
      </div>
    </div>
  );
}

/** Every so many columns, counting from the latest, has its date written above it. */
const LABEL_EVERY = 6;

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];

/** 2026-03-09 00:00 becomes 9 Mar, and any other time of day is kept. */
const shortDate = (date: string) =>
  `${Number(date.slice(8, 10))} ${MONTHS[Number(date.slice(5, 7)) - 1]}${date.slice(10, 16).replace(' 00:00', '')}`;

const Runs = memo(function Runs({
  runs,
  column,
  active,
  zone,
}: {
  zone: string;
  runs: GridRunFragment[];
  column: number;
  active: boolean;
}) {
  const format = useDagTime(zone);
  const now = clock.useValue();
  const longest = Math.max(1, ...runs.map((run) => elapsed(run, now) ?? 0));
  return (
    <div role="row" aria-rowindex={1} className="runs">
      <div role="columnheader" className="names quiet small">
        <span>Longest: {formatDuration(longest)}</span>
        <span>Run</span>
      </div>
      {runs.map((run, index) => {
        const took = elapsed(run, now);
        const date = format(run.logicalDate);
        const label = [`${sentence(run.kind)} run of ${date}`, stateName(stateOf(run)), took !== null && formatDuration(took), run.note]
          .filter(Boolean)
          .join(' · ');
        return (
          <div
            key={run.id}
            id={active && index === column ? 'chosen-cell' : undefined}
            role="columnheader"
            className="run"
            aria-colindex={index + 2}
            aria-selected={index === column}
            title={label}
          >
            {(runs.length - 1 - index) % LABEL_EVERY === 0 && index >= 3 && <time aria-hidden>{shortDate(date)}</time>}
            {runs.length <= 3 && index === runs.length - 1 && (
              <time className="after" aria-hidden>
                {shortDate(date)}
              </time>
            )}
            <span className="unseen">{label}</span>
            <i className="bar" data-state={stateOf(run)} style={{ height: 2 + ((took ?? 0) / longest) * 44 }} />
            <span className="kind">
              <KindIcon kind={run.kind} />
            </span>
            <i className="mark" data-state={stateOf(run)} />
          </div>
        );
      })}
    </div>
  );
});

const Row = memo(function Row({
  name,
  label,
  depth,
  states,
  mapped,
  open,
  index,
  top,
  column,
}: Line & { index: number; top: number; column: number }) {
  return (
    <div role="row" aria-rowindex={index + 2} className="task-row" data-name={name} data-chosen={column >= 0} style={{ top }}>
      <div role="rowheader" aria-colindex={1} aria-expanded={open} className="names" title={name} style={{ paddingLeft: 24 + depth * 16 }}>
        {open !== undefined && (open ? <ChevronDown /> : <ChevronRight />)}
        <span className="clip">{label}</span>
        {mapped && (
          <span className="quiet" title="Mapped">
            [ ]
          </span>
        )}
      </div>
      {[...states].map((letter, at) => {
        const state = STATE_OF.get(letter);
        const said = state ? stateName(state) : 'Not in this run';
        return (
          <i
            key={at}
            id={at === column ? 'chosen-cell' : undefined}
            role="gridcell"
            aria-colindex={at + 2}
            className={state && 'mark'}
            data-state={state}
            aria-label={said}
            title={said}
          />
        );
      })}
    </div>
  );
});
