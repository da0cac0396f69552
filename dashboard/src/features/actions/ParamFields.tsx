import { found, request } from '@/api/client';
import { ParamsDocument } from '@/api/generated';
import { useLive } from '@/api/hooks';
import { Field, type Form } from '@/ui/Form';
import { controlOf, initialText, isRequired, readConf, schemaOf, type Param } from './params';

export const useDagParams = (dag: string) =>
  useLive(['params', dag], async (signal) => {
    const { paused, currentVersion } = found((await request(ParamsDocument, { dag }, signal)).dag, 'DAG');
    return { paused, params: currentVersion.params };
  });

export const confOf = (form: Form, params: Param[] = []) => readConf(params, ({ name }) => form.raw(`param.${name}`), form.raw('conf'));

function Input({ param }: { param: Param }) {
  const control = controlOf(param);
  const schema = schemaOf(param);
  const common = { name: `param.${param.name}`, defaultValue: initialText(param), required: isRequired(param) };
  switch (control) {
    case 'choice':
    case 'boolean':
      return (
        <select {...common}>
          {param.default == null && <option value="">Not set</option>}
          {(schema.enum ?? [true, false]).map((value) => {
            const json = JSON.stringify(value);
            return (
              <option key={json} value={json}>
                {typeof value === 'string' ? value : json}
              </option>
            );
          })}
        </select>
      );
    case 'integer':
    case 'number':
      return <input {...common} type="number" step={control === 'integer' ? 1 : 'any'} min={schema.minimum} max={schema.maximum} />;
    case 'json':
    case 'lines':
      return <textarea {...common} rows={3} spellCheck={false} placeholder={control === 'json' ? 'JSON' : undefined} />;
    default:
      return <input {...common} type={control} />;
  }
}

/** A field for each of a DAG's params, and one for any other conf. */
export function ParamFields({ params, further = true }: { params: Param[]; further?: boolean }) {
  return (
    <>
      {params.map((param) => (
        <Field key={param.name} label={schemaOf(param).title ?? param.name} hint={schemaOf(param).description}>
          <Input param={param} />
        </Field>
      ))}
      <details hidden={!further}>
        <summary className="quiet">Further conf</summary>
        <div className="field">
          <textarea name="conf" aria-label="Further conf, as JSON" rows={3} spellCheck={false} placeholder='{"key": "value"}' />
        </div>
      </details>
    </>
  );
}
