import { useState, type ReactNode } from 'react';
import { number } from '@/lib/words';

interface Props<Item> {
  of: readonly Item[];
  /** How many are shown at first. */
  first: number;
  /** The most that one press of the button adds. */
  step?: number;
  /** How many there are, if the server has sent only some. */
  total?: number;
  className?: string;
  /** Draws an item, as an li. */
  children: (item: Item, index: number) => ReactNode;
}

/** A list that may be long. It always says how much of it is left out. */
export function Capped<Item>({ of, first, step = 500, total = of.length, className, children }: Props<Item>) {
  const [most, setMost] = useState(first);
  const shown = of.slice(0, most);
  return (
    <ul className={className}>
      {shown.map(children)}
      {shown.length < of.length ? (
        <li className="small quiet">
          {number(shown.length)} of {number(total)} shown.{' '}
          <button type="button" className="link" onClick={() => setMost(most + step)}>
            Show {number(Math.min(of.length - shown.length, step))} more
          </button>
        </li>
      ) : (
        total > of.length && <li className="small quiet">And {number(total - of.length)} more.</li>
      )}
    </ul>
  );
}
