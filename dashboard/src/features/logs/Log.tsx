import { useVirtualizer } from '@tanstack/react-virtual';
import Anser from 'anser';
import { ChevronDown, ChevronUp, Clock, Download, Search } from 'lucide-react';
import { memo, useDeferredValue, useEffect, useMemo, useRef, useState, type ReactNode } from 'react';
import { TaskLogDocument } from '@/api/generated';
import { follow } from '@/api/socket';
import { logTimes, zone } from '@/app/preferences';
import { download } from '@/lib/files';
import { inWords } from '@/lib/messages';
import { wallClock } from '@/lib/time';
import { oneOf, setParams, useParams } from '@/lib/url';
import { Filter } from '@/ui/Form';
import { Empty, Problem } from '@/ui/Loaded';
import { appendTimed, atLevel, lastWritten, levelOf, LEVELS, plainText, search, splitOn, type Timed } from './lines';
import './log.css';

interface Stream extends Timed {
  pieces: string[];
  ended: boolean;
  error?: Error;
}

/** A try's log as it is written. After a reconnection it goes on from the last byte received. */
function useLog(task: string, number: number | undefined) {
  const [stream, setStream] = useState<Stream>({ lines: [], times: [], pieces: [], ended: false });
  const after = useRef(0);
  useEffect(
    () =>
      follow(TaskLogDocument, () => ({ task, try: number, after: after.current }), {
        next: ({ taskLog: { text, end, times } }) => {
          after.current = end;
          setStream((last) => ({ ...appendTimed(last, text, times), pieces: [...last.pieces, text], ended: false }));
        },
        end: (error) => setStream((last) => ({ ...last, ended: true, error })),
      }),
    [task, number],
  );
  return stream;
}

const LEVEL_NAMES: Record<string, string> = { info: 'No debug lines', warning: 'Warnings and errors', error: 'Errors' };

interface Props {
  /** A task instance or a callback. Give each log its own key. */
  id: string;
  number?: number;
  name: string;
  /** Why the try failed. */
  error?: string;
  /** More for the toolbar. */
  children?: ReactNode;
}

export function Log({ id, number, name, error, children }: Props) {
  const { lines: all, times, pieces, ended, error: broken } = useLog(id, number);
  const { find: typed = '', level: asked } = useParams();
  const level = oneOf(asked, LEVELS);
  const kept = useMemo(() => level && atLevel(all, level), [all, level]);
  const lines = useMemo(() => kept?.map((index) => all[index]!) ?? all, [all, kept]);
  const shownZone = zone.useValue();
  const timed = logTimes.useValue() === 'on' && times.length > 0;
  const aboutLine = (index: number) => {
    const line = kept?.[index] ?? index;
    const at = timed && times.findLast((arrival) => arrival.line <= line)?.at;
    return { 'data-line': line + 1, 'data-time': at ? wallClock(at, shownZone).slice(11) : undefined };
  };
  const text = useDeferredValue(typed);
  const matches = useMemo(() => search(lines, text), [lines, text]);
  const [steps, setSteps] = useState(0);
  const position = ((steps % matches.length) + matches.length) % matches.length;
  const current = matches[position];

  const [scroller, attach] = useState<HTMLElement | null>(null);
  const count = lines.at(-1) === '' ? lines.length - 1 : lines.length;
  const list = useVirtualizer({
    count,
    getScrollElement: () => scroller,
    estimateSize: () => 19,
    overscan: 20,
    paddingStart: 8,
    paddingEnd: 8,
  });
  const total = list.getTotalSize();
  // The view keeps to the end of the log until the reader scrolls up, and again once they are back.
  const following = useRef(true);
  const lastTop = useRef(0);
  useEffect(() => {
    if (following.current && current === undefined) scroller?.scrollTo({ top: total });
  }, [total, scroller, current]);
  useEffect(() => {
    if (current !== undefined) list.scrollToIndex(current, { align: 'center' });
  }, [current, list]);
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) => {
    following.current = scrollHeight - scrollTop - clientHeight < 30 || (following.current && scrollTop >= lastTop.current);
    lastTop.current = scrollTop;
  };
  const items = list.getVirtualItems();

  return (
    <>
      <div className="toolbar log-tools">
        {children}
        {!ended && <span className="tag good">Live</span>}
        <div className="search grow">
          <Search />
          <input
            type="search"
            aria-label="Search the log"
            placeholder="Search"
            value={typed}
            onChange={(event) => {
              setSteps(0);
              setParams({ find: event.target.value }, { replace: true });
            }}
            onKeyDown={(event) => event.key === 'Enter' && setSteps(steps + (event.shiftKey ? -1 : 1))}
          />
        </div>
        {text && (
          <span className="line">
            <output className="quiet small">{matches.length ? `${position + 1} of ${matches.length}` : 'No match'}</output>
            <button className="button icon" aria-label="Previous match" onClick={() => setSteps(steps - 1)}>
              <ChevronUp />
            </button>
            <button className="button icon" aria-label="Next match" onClick={() => setSteps(steps + 1)}>
              <ChevronDown />
            </button>
          </span>
        )}
        <Filter label="Level" param="level" options={LEVELS} name={(one) => LEVEL_NAMES[one]!} />
        <button
          className="button icon"
          aria-label="Show times"
          title="Show when each line reached the server"
          aria-pressed={timed}
          disabled={!times.length}
          onClick={() => logTimes.set(timed ? 'off' : 'on')}
        >
          <Clock />
        </button>
        <button
          className="button icon"
          aria-label="Download the log"
          title="Download"
          disabled={!pieces.length}
          onClick={() => download(`${name}${number ? `-try-${number}` : ''}.log`, pieces)}
        >
          <Download />
        </button>
      </div>
      {count ? (
        // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- it scrolls
        <div className="scroll log mono" ref={attach} onScroll={onScroll} tabIndex={0} role="region" aria-label="Log">
          <div style={{ height: total, paddingTop: items[0]?.start }}>
            {items.map(({ index }) => (
              <div
                key={index}
                ref={list.measureElement}
                data-index={index}
                {...aboutLine(index)}
                data-level={levelOf(plainText(lines[index]!))}
                data-current={index === current}
              >
                <Text line={lines[index]!} marked={text} />
              </div>
            ))}
          </div>
        </div>
      ) : (
        <Empty title={level && pieces.length ? 'No line is of that level' : ended ? 'It wrote nothing' : 'Waiting for output'} />
      )}
      {(broken || error) && (
        <div className="log-end">
          <Problem error={broken ?? inWords(error ?? '', shownZone)} />
        </div>
      )}
    </>
  );
}

const Text = memo(function Text({ line, marked }: { line: string; marked: string }) {
  const parts = marked ? splitOn(plainText(line), marked) : [];
  if (parts.length > 1) return parts.map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
  return Anser.ansiToJson(lastWritten(line), { use_classes: true, remove_empty: true }).map(({ content, fg }, index) => (
    <span key={index} className={fg?.replace('bright-', '')}>
      {content}
    </span>
  ));
});
