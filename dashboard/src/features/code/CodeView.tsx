import { skipToken, useQuery } from '@tanstack/react-query';
import { normalizeTokens, Prism } from 'prism-react-renderer';
import { useEffect, useMemo } from 'react';
import { nodeOf, nodesOf, request } from '@/api/client';
import { SourceDocument, VersionsDocument, type DagFragment } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { zone } from '@/app/preferences';
import { formatTime } from '@/lib/time';
import { setParams, useParams } from '@/lib/url';
import { Empty, Loaded, Problem } from '@/ui/Loaded';
import { useRows } from '@/ui/useRows';
import { compare, type CodeLine } from './compare';
import { useRunVersion } from './useRunVersion';
import { formsOf, textOf } from './forms';
import './code.css';

function useSource(id: string | undefined) {
  const read = (version: string) => async () => nodeOf((await request(SourceDocument, { id: version })).node, 'DagVersion');
  // An edit that changes no meaning changes the typed files of the same version.
  return useQuery({
    queryKey: ['source', id],
    queryFn: id ? read(id) : skipToken,
    staleTime: ({ state }) => (state.data?.typedFiles.length ? 0 : Infinity),
  });
}

export default function CodeView({ dag }: { dag: DagFragment }) {
  const shownZone = zone.useValue();
  const { version: asked, run, against = '', as } = useParams();
  const ran = useRunVersion(run);
  const version = asked ?? String(ran?.version ?? dag.version);
  const list = useApi(
    VersionsDocument,
    { name: dag.name },
    { refreshOn: ({ kind, dagName }) => kind === 'DAG_CHANGE' && dagName === dag.name },
  );
  const versions = list.data?.dag ? nodesOf(list.data.dag.versions).toReversed() : [];
  const idOf = (number: string) =>
    [{ ...dag.currentVersion, version: dag.version }, ran, ...versions].find((one) => String(one?.version) === number)?.id;
  const source = useSource(idOf(version));
  const earlier = useSource(idOf(against));
  const forms = useMemo(() => (source.data ? formsOf(source.data) : []), [source.data]);
  const form = forms.find(({ key }) => key === as) ?? forms[0];
  const language = form?.key === 'python' ? 'python' : 'yaml';
  const lines = useMemo(() => form && compare(earlier.data ? textOf(earlier.data, form.key) : form.text, form.text), [form, earlier.data]);
  const count = (sign: string) => (lines ? lines.filter((line) => line.sign === sign).length : 0);
  const options = versions.map((one) => (
    <option key={one.id} value={one.version}>{`Version ${one.version} · ${formatTime(one.createdAt, shownZone)}`}</option>
  ));
  return (
    <div className="fill">
      <div className="toolbar">
        <select aria-label="Version" value={version} onChange={(event) => setParams({ version: event.target.value })}>
          {options}
        </select>
        {versions.length > 1 && (
          <select aria-label="Compare with" value={against} onChange={(event) => setParams({ against: event.target.value })}>
            <option value="">Compare with…</option>
            {options}
          </select>
        )}
        {forms.length > 1 && (
          <select aria-label="Show" value={form?.key} onChange={(event) => setParams({ as: event.target.value })}>
            {forms.map(({ key, label }) => (
              <option key={key} value={key}>
                {label}
              </option>
            ))}
          </select>
        )}
        {earlier.data && (
          <>
            <span className="tag good">{count('+')} added</span>
            <span className="tag bad">{count('-')} removed</span>
          </>
        )}
        {ran && ran.version !== dag.version && <span className="tag warn">The selected run has version {ran.version}</span>}
        <Problem error={earlier.error ?? list.error} />
        <span className="grow" />
        <code className="quiet clip">{dag.file}</code>
      </div>
      {list.data && !idOf(version) ? (
        <Empty title={`There is no version ${version}`} />
      ) : (
        <Loaded query={source}>
          {() => (lines ? <Code lines={lines} language={language} /> : <Empty title="These versions differ too much to compare" />)}
        </Loaded>
      )}
    </div>
  );
}

/** Lines are coloured one by one, so that only those in sight cost anything. */
const colour = (text: string, language: string) =>
  text.length > 2000 ? [{ content: text, types: [] }] : normalizeTokens(Prism.tokenize(text, Prism.languages[language]!)).flat();

function Code({ lines, language }: { lines: CodeLine[]; language: string }) {
  const { scroller, attach, list, items, total } = useRows(lines.length, 20, 10);
  const firstChange = lines.findIndex(({ sign }) => sign !== ' ');
  useEffect(() => {
    if (scroller && firstChange >= 0) list.scrollToIndex(firstChange, { align: 'center' });
  }, [scroller, firstChange, list]);
  return (
    // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- it scrolls
    <div className="scroll" ref={attach} tabIndex={0} role="region" aria-label="Source">
      <div className="code mono" style={{ height: total, paddingTop: items[0]?.start }}>
        {items.map(({ index }) => {
          const { text, sign, number } = lines[index]!;
          return (
            <div key={index} data-sign={sign}>
              <span className="gutter">
                {number} {sign}
              </span>
              {colour(text, language).map(({ content, types }, at) => (
                <span key={at} className={types.map((type) => `token-${type}`).join(' ')}>
                  {content.replace('\n', '')}
                </span>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}
