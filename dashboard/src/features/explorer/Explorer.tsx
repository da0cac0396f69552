import { GraphiQL, type GraphiQLProps } from 'graphiql';
import 'graphiql/style.css';
import { getOperationAST, type ExecutionResult } from 'graphql';
import type { Sink, SubscribePayload } from 'graphql-ws';
import { post } from '@/api/client';
import { subscribe } from '@/api/socket';
import { theme } from '@/app/preferences';
import { Page } from '@/ui/Page';
import { STARTERS } from './starters';
import './explorer.css';

/** A subscription as the observable that GraphiQL takes. */
const observe = (payload: SubscribePayload) =>
  ({ subscribe: (sink: Sink) => ({ unsubscribe: subscribe(payload, sink) }) }) as ReturnType<NonNullable<GraphiQLProps['fetcher']>>;

const fetcher: GraphiQLProps['fetcher'] = (payload, { documentAST } = {}) =>
  documentAST && getOperationAST(documentAST, payload.operationName)?.operation === 'subscription'
    ? observe(payload)
    : (post('/graphql', payload) as Promise<ExecutionResult>);

const TABS = Object.entries(STARTERS).map(([title, query]) => ({ query: `# ${title}\n${query}` }));

export default function Explorer() {
  return (
    <Page title="API explorer" about="Everything in this dashboard is one GraphQL API. Operations here run as you, and mutations are real.">
      <div className="fill explorer">
        <GraphiQL fetcher={fetcher} defaultTabs={TABS} forcedTheme={theme.useValue()} isHeadersEditorEnabled={false} />
      </div>
    </Page>
  );
}
