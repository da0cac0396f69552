import { Command } from 'cmdk';
import { Database, Plug, Workflow } from 'lucide-react';
import { useState } from 'react';
import { nodesOf } from '@/api/client';
import { SearchDocument } from '@/api/generated';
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

export default function QuickSearch({ onClose, only, onPick }: Props) {
  const [text, setText] = useState('');
  const [marked, setMarked] = useState('');
  const { data, error, isFetching } = useApi(SearchDocument, { text: text.trim() }, { keepPrevious: true });
  const pick = onPick ?? ((kind: Kind, name: string) => navigate(paths[kind](name)));
  const hits = (kind: Kind, Icon: typeof Plug, names: string[] = []) =>
    (only && only !== kind ? [] : names).map((name) => ({ id: `${kind}:${name}`, name, Icon, choose: () => pick(kind, name) }));
  const sections = onPick ? [] : SECTIONS.filter(({ name }) => name.toLowerCase().includes(text.trim().toLowerCase()));
  const groups = Object.entries({
    DAGs: hits('dag', Workflow, data && nodesOf(data.dags).map(({ name }) => name)),
    Datasets: hits('dataset', Database, data && nodesOf(data.datasets).map(({ uri }) => uri)),
    'Outside jobs': hits(
      'job',
      Plug,
      data?.jobs.map(({ name }) => name),
    ),
    Pages: sections.map(({ name, Icon, path }) => ({ id: path, name, Icon, choose: () => navigate(path) })),
  }).filter(([, items]) => items.length > 0);
  const ids = groups.flatMap(([, items]) => items.map(({ id }) => id));
  return (
    <Modal label="Search" className="palette" onClose={onClose}>
      <Command label="Search" shouldFilter={false} loop value={ids.includes(marked) ? marked : ids[0]} onValueChange={setMarked}>
        <Command.Input value={text} onValueChange={setText} placeholder="Find a DAG, a dataset or a job" />
        <Problem error={error} />
        <Command.List>
          {groups.map(([heading, items]) => (
            <Command.Group key={heading} heading={heading}>
              {items.map(({ id, name, Icon, choose }) => (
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
                </Command.Item>
              ))}
            </Command.Group>
          ))}
        </Command.List>
        {!ids.length && !isFetching && <p className="quiet pad">Nothing has that in its name.</p>}
      </Command>
    </Modal>
  );
}
