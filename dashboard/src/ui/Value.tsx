import { isObject } from '@/lib/json';
import { onDemand } from './onDemand';

/** Any JSON value. Text is shown as it is, so that a script keeps its lines. */
export function Value({ of }: { of: unknown }) {
  return <pre className="well">{typeof of === 'string' ? of : JSON.stringify(of, null, 2)}</pre>;
}

/** The members of a JSON object; none for any other value. */
export const membersOf = (value: unknown): [string, unknown][] => (isObject(value) ? Object.entries(value) : []);

/** An object's members, each folded under its name. */
export function Folds({ of }: { of: unknown }) {
  return (
    <div className="stack tight">
      {membersOf(of).map(([name, value]) => (
        <details key={name}>
          <summary className="mono">{name}</summary>
          <Value of={value} />
        </details>
      ))}
    </div>
  );
}

const Markdown = onDemand(() => import('./Markdown'), null);

export const Doc = ({ text }: { text: string }) => <Markdown text={text} />;
