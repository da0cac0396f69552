import { FileErrorsDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { Card } from '@/ui/Page';
import { Ago } from '@/ui/Time';

export function RefusedFiles() {
  // An author of only some DAGs gets no event for a file.
  const broken = useApi(FileErrorsDocument, {}, { refreshOn: ({ state }) => state === 'FILE', every: 15_000 }).data?.fileErrors ?? [];
  if (!broken.length) return null;
  return (
    <Card title="Broken DAG files" aside={<span className="tag bad">{broken.length}</span>}>
      <ul className="items">
        {broken.map(({ file, message, since }, index) => (
          <li key={file}>
            <details open={index < 3}>
              <summary className="wrap">
                <code title={file}>{file.split('/').slice(-2).join('/')}</code>{' '}
                <span className="small quiet">
                  <Ago at={since} />
                </span>
              </summary>
              <pre className="problem">{message}</pre>
            </details>
          </li>
        ))}
      </ul>
    </Card>
  );
}
