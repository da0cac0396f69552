import { X } from 'lucide-react';
import { Fragment, type ReactNode } from 'react';
import { Link } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { currentPath } from '@/lib/root';
import { withParams } from '@/lib/url';
import { sentence } from '@/lib/words';

interface PageProps {
  title: string;
  /** What stands before and after the title. */
  lead?: ReactNode;
  badges?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}

export function Page({ title, lead, badges, about, actions, tabs, children }: PageProps) {
  return (
    <>
      <title>{`${title} · Freshet`}</title>
      <div className="page-head">
        <div className="row">
          {lead}
          <h1>{title}</h1>
          {badges}
          <span className="grow" />
          <div className="row">{actions}</div>
        </div>
        {about && <div className="about">{about}</div>}
        {tabs}
      </div>
      {children}
    </>
  );
}

/** An area that scrolls. It takes the focus, so that it can be scrolled from the keyboard. */
export function Scroll({ className = 'scroll', children }: { className?: string; children: ReactNode }) {
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- WCAG 2.1.1 asks this of scrolling areas
    <div className={className} tabIndex={0}>
      {children}
    </div>
  );
}

/** The body of a page of cards. */
export const Body = ({ children }: { children: ReactNode }) => <Scroll className="page-body stack">{children}</Scroll>;

interface SideProps extends Omit<PageProps, 'badges' | 'about'> {
  narrow?: boolean;
  onClose: () => void;
}

/** The details of what is selected, beside a view. */
export function Side({ title, lead, actions, tabs, narrow, onClose, children }: SideProps) {
  return (
    <section className={narrow ? 'side narrow' : 'side'} aria-label="Selection">
      <header>
        <div className="row">
          {lead}
          <h2 className="grow clip" title={title}>
            {title}
          </h2>
          <button className="button icon" aria-label="Close" onClick={onClose}>
            <X />
          </button>
        </div>
        {actions && <div className="row">{actions}</div>}
        {tabs}
      </header>
      {children}
    </section>
  );
}

export function Card({ title, aside, padded, children }: { title: string; aside?: ReactNode; padded?: boolean; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {padded ? <div className="pad">{children}</div> : children}
    </section>
  );
}

/** Names and values. Those with no value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          (value || value === 0) && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

interface TabsProps<Id> {
  label: string;
  ids: readonly Id[];
  current: string;
  names?: Partial<Record<string, string>>;
  /** By default a tab sets the parameter `tab`. */
  href?: (id: Id) => string;
}

export function Tabs<Id extends string>({ label, ids, current, names, href }: TabsProps<Id>) {
  const search = useSearch();
  return (
    <nav className="tabs" aria-label={label}>
      {ids.map((id) => (
        <Link
          key={id}
          href={href?.(id) ?? currentPath() + withParams(search, { tab: id, page: null })}
          aria-current={id === current ? 'page' : undefined}
        >
          {names?.[id] ?? sentence(id)}
        </Link>
      ))}
    </nav>
  );
}
