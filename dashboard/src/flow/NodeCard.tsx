import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Mark, type State } from '@/ui/State';

/** The size of a card that holds a title and a line under it. */
export function cardSize(title: string, detail = '') {
  return { width: Math.round(Math.min(Math.max(title.length * 7.1, detail.length * 5.8, 76) + 46, 300)), height: 46 };
}

interface Props {
  title: string;
  detail: string;
  icon?: ReactNode;
  state?: State;
  /** Class names: `stacked` for something that stands for several, `round` for data. */
  look?: string;
  current?: boolean;
  href: string;
}

export function NodeCard({ title, detail, icon, state, look = '', current, href }: Props) {
  return (
    <Link
      href={href}
      className={`node ${look}`}
      data-state={state}
      aria-current={current || undefined}
      title={`${title}\n${detail}`}
      draggable={false}
    >
      {state ? <Mark state={state} /> : (icon ?? <i className="mark" data-state="NONE" />)}
      <span className="grow">
        <b className="clip">{title}</b>
        <small className="clip">{detail}</small>
      </span>
    </Link>
  );
}

export const DAG_LINKS = { DATASET: 'Dataset', NEEDS: 'Needs', SENSOR: 'Waits for', TRIGGER: 'Triggers' };

/** Kinds of link, which differ in their dashes as well as their colour. */
export function EdgeLegend({ kinds }: { kinds: Record<string, string> }) {
  return (
    <ul className="row small quiet legend" aria-label="Kinds of link">
      {Object.entries(kinds).map(([kind, name]) => (
        <li key={kind} className={`line ${kind}`}>
          <svg width={26} height={4} aria-hidden>
            <path className="edge" d="M0 2h26" />
          </svg>
          {name}
        </li>
      ))}
    </ul>
  );
}
