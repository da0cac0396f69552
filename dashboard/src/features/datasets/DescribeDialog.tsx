import { request } from '@/api/client';
import { DescribeDatasetDocument, type DatasetQuery } from '@/api/generated';
import { FormDialog, type Closable } from '@/ui/Dialog';
import { Field, type Form } from '@/ui/Form';

type Dataset = NonNullable<DatasetQuery['dataset']>;

/** The keys of a dataset's document that the dialog edits. It keeps the others as they are. */
interface Declared {
  dataset: string;
  description?: string;
  doc_md?: string;
  owner?: string;
  tags?: string[];
  aliases?: string[];
}

export function DescribeDialog({ dataset, onClose }: Closable & { dataset: Dataset }) {
  const stored = dataset.documents[0];
  const declared: Declared = stored ? (JSON.parse(stored.source) as Declared) : { dataset: dataset.uri };
  const submit = async (form: Form) => {
    const text = (name: string) => form.text(name) || undefined;
    const items = (name: string, separator: string) =>
      text(name)
        ?.split(separator)
        .map((item) => item.trim())
        .filter(Boolean);
    const edited: Declared = {
      ...declared,
      description: text('description'),
      doc_md: text('docs'),
      owner: text('owner'),
      tags: items('tags', ','),
      aliases: items('aliases', '\n'),
    };
    await request(DescribeDatasetDocument, { source: JSON.stringify(edited) });
  };
  return (
    <FormDialog title="Describe the dataset" confirm="Save" disabled={!!stored?.file} submit={submit} onClose={onClose}>
      <p className="quiet">
        {stored?.file
          ? `The description follows the file ${stored.file}. Edit it there.`
          : 'What you write here wins over what jobs report. What you leave empty is taken from them.'}
      </p>
      <Field label="Description">
        <input name="description" defaultValue={declared.description} placeholder={dataset.description} />
      </Field>
      <div className="pair">
        <Field label="Owner">
          <input name="owner" defaultValue={declared.owner} placeholder={dataset.owner} />
        </Field>
        <Field label="Tags" hint="With commas between them.">
          <input name="tags" defaultValue={declared.tags?.join(', ')} placeholder={dataset.tags.join(', ')} />
        </Field>
      </div>
      <Field label="Documentation" hint="In Markdown.">
        <textarea name="docs" rows={4} defaultValue={declared.doc_md} />
      </Field>
      <Field label="Aliases" hint="Other URIs of the same data, one on each line. Only an author of all DAGs may change them.">
        <textarea name="aliases" rows={2} defaultValue={declared.aliases?.join('\n')} />
      </Field>
    </FormDialog>
  );
}
