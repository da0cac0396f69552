import { Search } from 'lucide-react';
import { cloneElement, createContext, isValidElement, use, useId, type ComponentProps, type ReactNode, type SyntheticEvent } from 'react';
import { inField } from '@/lib/fields';
import { parseObject, parseTyped } from '@/lib/json';
import { setFilter, useParams } from '@/lib/url';
import { asSentence, sentence } from '@/lib/words';

export function readForm(form: HTMLFormElement) {
  const data = new FormData(form);
  const raw = (name: string) => String(data.get(name) ?? '');
  return {
    raw,
    text: (name: string) => raw(name).trim(),
    checked: (name: string) => data.has(name),
    all: (name: string) => data.getAll(name).map(String),
    file: (name: string) => data.get(name) as File,
    /** These two are undefined for an empty field. */
    json: (name: string) => (raw(name).trim() ? inField(name, () => parseTyped(raw(name))) : undefined),
    object: (name: string) => (raw(name).trim() ? inField(name, () => parseObject(raw(name))) : undefined),
    list: (name: string) =>
      raw(name)
        .split(/[\s,]+/)
        .filter(Boolean),
  };
}

export type Form = ReturnType<typeof readForm>;

/** Takes over a form's submission, and reads its fields. */
export function formOf(event: SyntheticEvent<HTMLFormElement>): Form {
  event.preventDefault();
  return readForm(event.currentTarget);
}

/** What is wrong with the fields of the form around, by name. */
export const FieldProblems = createContext<Record<string, string>>({});

interface FieldProps {
  label: string;
  hint?: string;
  /** Makes it a group of the inputs that have this name. Otherwise it holds one input, and goes by that one's name. */
  group?: string;
  children: ReactNode;
}

/** An input with its label, and under it any problem that the form has found with it. */
export function Field({ label, hint, group, children }: FieldProps) {
  const input = !group && isValidElement<ComponentProps<'input'>>(children) ? children : undefined;
  const name = group ?? input?.props.name;
  const problems = use(FieldProblems);
  const problem = name && Object.hasOwn(problems, name) ? problems[name] : undefined;
  const id = useId();
  const described = { 'aria-describedby': problem || hint ? id : undefined };
  return (
    <div className="field" data-field={name} data-invalid={!!problem}>
      {group ? (
        <fieldset {...described}>
          <legend>{label}</legend>
          {children}
        </fieldset>
      ) : (
        <label>
          <span>{label}</span>
          {input ? cloneElement(input, { ...described, 'aria-invalid': !!problem }) : children}
        </label>
      )}
      {(problem || hint) && (
        <small id={id}>
          {problem && <b role="alert">{asSentence(problem)} </b>}
          {hint}
        </small>
      )}
    </div>
  );
}

export function Check({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  return (
    <label className="line">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

/** A text filter that lives in the address. */
export function SearchBox({ label, param = 'q', suggestions }: { label: string; param?: string; suggestions?: string[] }) {
  const value = useParams()[param] ?? '';
  return (
    <div className="search">
      <Search />
      {suggestions && (
        <datalist id={`${param}-suggestions`}>
          {suggestions.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </datalist>
      )}
      <input
        type="search"
        list={suggestions && `${param}-suggestions`}
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => setFilter({ [param]: event.target.value })}
      />
    </div>
  );
}

interface FilterProps {
  label: string;
  param: string;
  options: readonly string[];
  name?: (option: string) => string;
}

/** A filter with a closed set of values, which lives in the address. */
export function Filter({ label, param, options, name = sentence }: FilterProps) {
  return (
    <select aria-label={label} value={useParams()[param] ?? ''} onChange={(event) => setFilter({ [param]: event.target.value })}>
      <option value="">Any {label.toLowerCase()}</option>
      {options.map((option) => (
        <option key={option} value={option}>
          {name(option)}
        </option>
      ))}
    </select>
  );
}

interface SegmentsProps<T> {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
  name?: (option: T) => string;
}

export function Segments<T extends string>({ label, options, value, onChange, name = sentence }: SegmentsProps<T>) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {name(option)}
        </button>
      ))}
    </div>
  );
}
