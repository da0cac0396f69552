import { expect, test } from 'vitest';
import { formsOf } from './forms';

test('the files that were typed follow the expanded document, named from the DAG file', () => {
  const paths = ['/dags/sales/daily.yaml', '/dags/_defaults.yaml', '/dags/sales/parts/load.part.yaml'];
  const forms = formsOf({ source: 'name: a', typedFiles: paths.map((path) => ({ path, text: 'a\r\nb' })) });
  expect(forms.map(({ label }) => label)).toEqual([
    'Expanded',
    'Typed: daily.yaml',
    'Typed: ../_defaults.yaml',
    'Typed: parts/load.part.yaml',
  ]);
  expect(forms[1]).toMatchObject({ key: 'typed', text: 'a\nb' });
});

test('an Airflow file comes before its document, and a plain DAG has one form', () => {
  expect(formsOf({ source: 'a', pythonSource: 'b', typedFiles: [] }).map(({ key }) => key)).toEqual(['python', 'yaml']);
  expect(formsOf({ source: 'a', typedFiles: [] })).toEqual([{ key: 'yaml', label: 'Document', text: 'a' }]);
});
