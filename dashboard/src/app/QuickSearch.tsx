import { Command } from 'cmdk';
import { Columns3, Database, Plug, SquareFunction, Workflow } from 'lucide-react';
import { useState } from 'react';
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
  const kinds = only ? [PICKED[only]] : onPick && Object.values(PICKED);
  const { data, error, isFetching } = useApi(SearchDocument, { text: text.trim(), kinds }, { keepPrevious: true });
  const hits = (data?.search ?? []).map((hit) => {
    const { path, picked, ...shown } = describe(hit);
    const choose = () => (onPick && picked ? onPick(picked, hit.name) : navigate(path));
    return { ...shown, id: encodeURIComponent(`${hit.kind} ${hit.name} ${hit.dataset}`), name: hit.name, choose };
  });
  const sections = onPick ? [] : SECTIONS.filter(({ name }) => name.toLowerCase().includes(text.trim().toLowerCase()));
  const groups = Object.entries({
    Matches: hits,
    Pages: sections.map(({ name, Icon, path }) => ({ id: path, name, Icon, detail: '', choose: () => navigate(path) })),
  }).filter(([, items]) => items.length > 0);
  const ids = groups.flatMap(([, items]) => items.map(({ id }) => id));
  return (
    <Modal label="Search" className="palette" onClose={onClose}>
      <Command label="Search" shouldFilter={false} loop value={ids.includes(marked) ? marked : ids[0]} onValueChange={setMarked}>
        <Command.Input value={text} onValueChange={setText} placeholder="Search names, descriptions, owners and tags" />
        <Problem error={error} />
        <Command.List>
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
        {!ids.length && !isFetching && <p className="quiet pad">Nothing matches that.</p>}
      </Command>
    </Modal>
  );
}
