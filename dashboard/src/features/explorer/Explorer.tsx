import { GraphiQL, type GraphiQLProps } from 'graphiql';
import 'graphiql/style.css';
import { Kind, parse, type ExecutionResult } from 'graphql';
import type { Sink, SubscribePayload } from 'graphql-ws';
import { nodesOf, post } from '@/api/client';
import { StarterSubjectsDocument, type StarterSubjectsQuery } from '@/api/generated';
import { useApi } from '@/api/hooks';
import { subscribe } from '@/api/socket';
import { theme } from '@/app/preferences';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { starters } from './starters';
import './explorer.css';

const KEPT_EVENTS = 200;

/** A subscription as the observable that GraphiQL takes. That shows only the latest result, so each holds the ones before it. */
function observe(payload: SubscribePayload) {
  const follow = (sink: Sink) => {
    let [received, newestFirst] = [0, [] as unknown[]];
    const next = (result: unknown) => {
      newestFirst = [result, ...newestFirst].slice(0, KEPT_EVENTS);
      sink.next({ received: ++received, newestFirst });
    };
    return { unsubscribe: subscribe(payload, { next, error: (error) => sink.error(error), complete: () => sink.complete() }) };
  };
  return { subscribe: follow } as ReturnType<NonNullable<GraphiQLProps['fetcher']>>;
}

/** The operations of a query; none if it does not parse, which the server will explain. */
function operationsOf(query: string) {
  try {
    return parse(query).definitions.filter((one) => one.kind === Kind.OPERATION_DEFINITION);
  } catch {
    return [];
  }
}

/** Just after a change of tab, GraphiQL still names the operation of the last one. So this goes by the query itself. */
const fetcher: GraphiQLProps['fetcher'] = (asked) => {
  const operations = operationsOf(asked.query);
  const operation = operations.length > 1 ? operations.find(({ name }) => name?.value === asked.operationName) : operations[0];
  const payload = { ...asked, operationName: operation?.name?.value };
  return operation?.operation === 'subscription' ? observe(payload) : (post('/graphql', payload) as Promise<ExecutionResult>);
};

const tabsFor = ({ dags, runs }: StarterSubjectsQuery) =>
  Object.entries(starters({ dag: nodesOf(dags)[0], run: nodesOf(runs)[0] })).flatMap(([title, query]) =>
    query ? { query: `# ${title}\n${query}` } : [],
  );

export default function Explorer() {
  const subjects = useApi(StarterSubjectsDocument, {});
  const forcedTheme = theme.useValue();
  return (
    <Page title="API explorer" about="Everything in this dashboard is one GraphQL API. Operations here run as you, and mutations are real.">
      <div className="fill explorer">
        <Loaded query={subjects}>
          {(found) => <GraphiQL fetcher={fetcher} defaultTabs={tabsFor(found)} forcedTheme={forcedTheme} isHeadersEditorEnabled={false} />}
        </Loaded>
      </div>
    </Page>
  );
}
