// Uses the API through Apollo Client, with the operations that GraphQL Code Generator has typed from the server's schema.
import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from '@apollo/client';
import { GraphQLWsLink } from '@apollo/client/link/subscriptions';
import { relayStylePagination } from '@apollo/client/utilities';
import { createClient } from 'graphql-ws';
import { filter, firstValueFrom } from 'rxjs';
import WebSocket from 'ws';
import { DagsDocument, LineageDocument, RegisterDocument, RunEventsDocument, RunsDocument, TriggerDocument } from './generated.js';

const uri = `${process.env.FRESHET_SERVER}/graphql`;
const headers = { Authorization: `Bearer ${process.env.FRESHET_TOKEN}` };
const socket = createClient({ url: uri.replace('http', 'ws'), connectionParams: headers, webSocketImpl: WebSocket });
const client = new ApolloClient({
  link: ApolloLink.split(({ operationType }) => operationType === 'subscription', new GraphQLWsLink(socket), new HttpLink({ uri, headers })),
  cache: new InMemoryCache({ typePolicies: { Query: { fields: { dags: relayStylePagination() } } } }),
});

for (const name of ['a', 'b']) {
  await client.mutate({ mutation: RegisterDocument, variables: { input: { name, tasks: [{ name: 't', outlets: [`s3://${name}`] }] } } });
}

const first = await client.query({ query: DagsDocument });
await client.query({ query: DagsDocument, variables: { after: first.data?.dags.pageInfo.endCursor }, fetchPolicy: 'network-only' });
console.log(client.readQuery({ query: DagsDocument })?.dags.edges?.map((edge) => edge?.node?.name).join());

// The event's link brings the cached run up to date.
await client.mutate({ mutation: TriggerDocument, variables: { dag: 'a' } });
await client.query({ query: RunsDocument });
await firstValueFrom(client.subscribe({ query: RunEventsDocument }).pipe(filter(({ data }) => data?.events.state === 'SUCCESS')));
console.log(client.readQuery({ query: RunsDocument })?.runs.nodes.map((run) => run.state).join());

const { data } = await client.query({ query: LineageDocument, variables: { dag: 'a' } });
console.log(data?.lineage.nodes.map(({ object }) => object?.__typename === 'Dataset' && object.uri).join());
await socket.dispose();
