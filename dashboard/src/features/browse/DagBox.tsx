import { nodesOf } from '@/api/client';
import { DagSuggestionsDocument } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { useParams } from '@/lib/url';
import { SearchBox } from '@/ui/Form';

export function DagBox() {
  const { data } = useApi(DagSuggestionsDocument, { text: useParams().dag }, { keepPrevious: true });
  return <SearchBox label="DAG, or a prefix and *" param="dag" suggestions={data ? nodesOf(data.dags).map(({ name }) => name) : []} />;
}
