import { Download, Upload } from 'lucide-react';
import { ApiError, isUnanswered, request } from '@/api/client';
import { SetVariableDocument, VariablesDocument, type VariableFragment } from '@/api/generated';
import { useMe } from '@/app/session';
import { FieldError, inField } from '@/lib/fields';
import { decodeText, download } from '@/lib/files';
import { messageOf, number, plural } from '@/lib/words';
import { Capped } from '@/ui/Capped';
import { FormDialog, Opener } from '@/ui/Dialog';
import { Check, Field, type Form } from '@/ui/Form';
import { PAGE } from '@/ui/List';
import { notify } from '@/ui/Toast';
import { readVariables, writeVariables } from './variableFile';

const MOST_MIB = 16;

async function exportAll() {
  const all: VariableFragment[] = [];
  for (let more = true; more;) {
    const { variables } = await request(VariablesDocument, { after: all.at(-1)?.name });
    all.push(...variables);
    more = variables.length === PAGE;
  }
  const open = all.filter(({ secret }) => !secret);
  const restricted = open.filter(({ dags }) => dags.length).length;
  download('variables.json', [writeVariables(open)]);
  notify(
    [
      `Exported ${plural(open.length, 'variable')}.`,
      open.length < all.length && `Left out ${plural(all.length - open.length, 'secret one')}.`,
      restricted && `The file does not say which DAGs may read them, which is restricted for ${number(restricted)}.`,
    ]
      .filter(Boolean)
      .join(' '),
  );
}

async function importAll(form: Form) {
  const file = form.file('file');
  if (file.size > MOST_MIB << 20) throw new FieldError({ file: `This file is larger than ${MOST_MIB} MiB.` });
  const bytes = new Uint8Array(await file.arrayBuffer());
  const variables = inField('file', () => readVariables(decodeText(bytes)));
  let kept = 0;
  const refusals: string[] = [];
  for (const variable of variables) {
    try {
      await request(SetVariableDocument, { ...variable, ifRevision: form.checked('replace') ? undefined : '' });
    } catch (error) {
      if (isUnanswered(error)) throw error;
      if (error instanceof ApiError && error.code === 'CONFLICT') kept++;
      else refusals.push(`${variable.name}: ${messageOf(error)}`);
    }
  }
  return (
    <>
      <output>
        Imported {plural(variables.length - kept - refusals.length, 'variable')}.{kept > 0 && ` Kept ${number(kept)} that existed.`}
        {refusals.length > 0 && ` ${plural(refusals.length, 'was', 'were')} refused:`}
      </output>
      <Capped of={refusals} first={20} className="bad wrap">
        {(refusal) => <li key={refusal}>{refusal}</li>}
      </Capped>
    </>
  );
}

export function VariableFiles() {
  return (
    <>
      <button className="button" onClick={() => exportAll().catch(notify)}>
        <Download />
        Export
      </button>
      {useMe().canAdmin && (
        <Opener label="Import" icon={Upload}>
          {(close) => (
            <FormDialog title="Import variables" confirm="Import" submit={importAll} onClose={close}>
              <Field label="File" hint="A JSON object of names and values, as Export and Airflow write it.">
                <input name="file" type="file" accept=".json,application/json" required />
              </Field>
              <Check label="Replace the values of variables that exist" name="replace" />
            </FormDialog>
          )}
        </Opener>
      )}
    </>
  );
}
