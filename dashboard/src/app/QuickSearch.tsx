import { Command } from 'cmdk';
import { Columns3, Database, Plug, SquareFunction, Workflow } from 'lucide-react';
import { useEffect, useState, type KeyboardEvent } from 'react';
import { SearchDocument, type SearchKind, type SearchQuery } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { navigate } from '@/lib/root';
import { paths } from '@/lib/url';
import { Modal } from '@/ui/Dialog';
import { Problem } from '@/ui/Loaded';
import { SECTIONS } from './sections';

export type Kind = 'dag' | 'dataset' | 'job';

interface Props {
  onClose: () => void;
  only?: Kind;
  /** Takes the choice, instead of going to its page. */
  onPick?: (kind: Kind, name: string) => void;
}

const PICKED: Record<Kind, SearchKind> = { dag: 'DAG', dataset: 'DATASET', job: 'JOB' };

function describe({ kind, name, dataset }: SearchQuery['search'][number]) {
  switch (kind) {
    case 'DAG':
      return { Icon: Workflow, detail: 'DAG', path: paths.dag(name), picked: 'dag' } as const;
    case 'DATASET':
      return { Icon: Database, detail: 'Dataset', path: paths.dataset(name), picked: 'dataset' } as const;
    case 'JOB':
      return { Icon: Plug, detail: 'Outside job', path: paths.job(name), picked: 'job' } as const;
    case 'COLUMN':
      return { Icon: Columns3, detail: `Column of ${dataset}`, path: paths.dataset(dataset) };
    case 'TASK': {
      const slash = name.indexOf('/');
      return { Icon: SquareFunction, detail: 'Task', path: paths.dag(name.slice(0, slash), 'graph', { task: name.slice(slash + 1) }) };
    }
  }
}

export default function QuickSearch({ onClose, only, onPick }: Props) {
  const [text, setText] = useState('');
  const [marked, setMarked] = useState('');
  const [entered, setEntered] = useState(false);
  const wanted = text.trim();
  const kinds = only ? [PICKED[only]] : onPick && Object.values(PICKED);
  const { data, error, isFetching } = useApi(SearchDocument, { text: wanted, kinds }, { keepPrevious: true });
  const hits = (data?.search ?? []).map((hit) => {
    const { path, picked, ...shown } = describe(hit);
    const choose = () => (onPick && picked ? onPick(picked, hit.name) : navigate(path));
    return { ...shown, id: encodeURIComponent(`${hit.kind} ${hit.name} ${hit.dataset}`), name: hit.name, choose };
  });
  const sections = onPick ? [] : SECTIONS.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
  // The server ignores case, and knows nothing of pages. What is named exactly as typed comes first.
  const exactness = ({ name }: { name: string }) => Number(name === wanted) + Number(name.toLowerCase() === wanted.toLowerCase());
  const groups = Object.entries({
    Matches: hits.toSorted((a, b) => exactness(b) - exactness(a)),
    Pages: sections.map(({ name, Icon, path }) => ({ id: path, name, Icon, detail: '', choose: () => navigate(path) })),
  })
    .filter(([, items]) => items.length > 0)
    .toSorted(([, a], [, b]) => Math.sign(exactness(b[0]!)) - Math.sign(exactness(a[0]!)));
  const all = groups.flatMap(([, items]) => items);
  const current = all.find(({ id }) => id === marked) ?? all[0];

  // Until the answer comes the list is that of an earlier text, so Enter waits for it.
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || !isFetching || event.nativeEvent.isComposing) return;
    event.preventDefault();
    setEntered(true);
  };
  const awaited = entered && !isFetching && !error ? all[0] : undefined;
  useEffect(() => {
    if (!awaited) return;
    onClose();
    awaited.choose();
  });
  const onType = (typed: string) => {
    setText(typed);
    setMarked('');
    setEntered(false);
  };
  // cmdk marks the first item at each key, which may be of the old list and far down in the new one.
  const onMark = (id: string) => isFetching || setMarked(id);
  return (
    <Modal label="Search" className="palette" onClose={onClose}>
      <Command label="Search" shouldFilter={false} loop value={current?.id} onValueChange={onMark} onKeyDown={onKeyDown}>
        <Command.Input data-autofocus value={text} onValueChange={onType} placeholder="Search names, descriptions, owners and tags" />
        <Problem error={error} />
        <Command.List aria-busy={isFetching}>
          {groups.map(([heading, items]) => (
            <Command.Group key={heading} heading={heading}>
              {items.map(({ id, name, Icon, detail, choose }) => (
                <Command.Item
                  key={id}
                  value={id}
                  onSelect={() => {
                    onClose();
                    choose();
                  }}
                >
                  <Icon />
                  <span className="clip">{name}</span>
                  <span className="clip quiet">{detail}</span>
                </Command.Item>
              ))}
            </Command.Group>
          ))}
        </Command.List>
        {!all.length && !isFetching && <p className="quiet pad">Nothing matches that.</p>}
      </Command>
    </Modal>
  );
}
