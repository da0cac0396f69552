import { Clock, LogOut, Monitor, Moon, Search, Sun, WifiOff } from 'lucide-react';
import { useEffect, useState, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { connection } from '@/api/socket';
import { navigate, rooted } from '@/lib/root';
import { sentence } from '@/lib/words';
import { DetachedDialog } from '@/ui/Dialog';
import { notify, Toast } from '@/ui/Toast';
import { LOCAL_ZONE, theme, THEMES, zone, ZONES } from './preferences';
// It is not loaded on demand, since the keys that follow its shortcut would be lost meanwhile.
import QuickSearch from './QuickSearch';
import { SECTIONS } from './sections';
import { signOut, useMe } from './session';
import './shell.css';

function useShortcuts(setSearching: (open: boolean) => void) {
  useEffect(() => {
    let previous = '';
    const onKey = (event: KeyboardEvent) => {
      const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
      const command = event.metaKey || event.ctrlKey;
      const section = !typing && !command && previous === 'g' && SECTIONS.find(({ key }) => key === event.key);
      previous = typing ? '' : event.key;
      if (section) navigate(section.path);
      if (command ? event.key === 'k' : !typing && event.key === '/') {
        event.preventDefault();
        setSearching(true);
      }
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [setSearching]);
}

export function Shell({ version, children }: { version: string; children: ReactNode }) {
  const [path] = useLocation();
  const [searching, setSearching] = useState(false);
  const status = connection.useValue();
  useShortcuts(setSearching);
  return (
    <div className="shell">
      <button className="skip button" onClick={() => document.querySelector('main')?.focus()}>
        Skip to the content
      </button>
      <header className="rail">
        <Link href="/" className="brand" title={`Freshet ${version}`}>
          <img src={rooted('/icon.svg')} alt="" width={26} height={26} />
          <span>Freshet</span>
        </Link>
        <button className="rail-search" onClick={() => setSearching(true)}>
          <Search />
          <span>Search</span>
          <kbd aria-hidden>/</kbd>
        </button>
        <nav aria-label="Main">
          {SECTIONS.map(({ name, path: href, Icon, owns, key }) => (
            <Link key={name} href={href} aria-current={owns.test(path) ? 'page' : undefined} title={`${name} (g, then ${key})`}>
              <Icon />
              <span>{name}</span>
            </Link>
          ))}
        </nav>
        <Settings status={status} />
      </header>
      <main tabIndex={-1}>
        {status === 'lost' && (
          <p className="banner" role="alert">
            <WifiOff />
            Disconnected. What you see may be out of date; it will catch up as soon as the server is back.
          </p>
        )}
        {children}
      </main>
      {searching && <QuickSearch onClose={() => setSearching(false)} />}
      <DetachedDialog />
      <Toast />
    </div>
  );
}

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

function Settings({ status }: { status: string }) {
  const chosen = theme.useValue();
  const shownZone = zone.useValue();
  // Four hundred options are not worth drawing until they are wanted.
  const [allZones, setAllZones] = useState(false);
  return (
    <div className="rail-foot">
      <label>
        <Clock />
        <select
          aria-label="Time zone"
          value={shownZone}
          onFocus={() => setAllZones(true)}
          onChange={(event) => zone.set(event.target.value)}
        >
          {[...new Set(['UTC', LOCAL_ZONE, ...(allZones ? ZONES : [shownZone])])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <div className="row">
        <output className="pulse" data-status={status}>
          <span>{status === 'lost' ? 'Reconnecting' : sentence(status)}</span>
        </output>
        {THEMES.map((name) => {
          const Icon = THEME_ICONS[name];
          return (
            <button
              key={name}
              aria-label={`${sentence(name)} theme`}
              title={`${sentence(name)} theme`}
              aria-pressed={name === chosen}
              onClick={() => theme.set(name)}
            >
              <Icon />
            </button>
          );
        })}
      </div>
      <div className="row">
        <span className="clip grow">{useMe().name}</span>
        <button aria-label="Sign out" title="Sign out" onClick={() => signOut().catch(notify)}>
          <LogOut />
        </button>
      </div>
    </div>
  );
}
