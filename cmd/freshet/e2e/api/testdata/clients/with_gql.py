"""Uses the API through gql, which checks each operation against the schema that it fetches."""
import asyncio
import os

from gql import Client, gql
from gql.transport.aiohttp import AIOHTTPTransport
from gql.transport.aiohttp_websockets import AIOHTTPWebsocketsTransport
from gql.transport.requests import RequestsHTTPTransport
from gql.transport.websockets import WebsocketsTransport

url = os.environ["FRESHET_SERVER"] + "/graphql"
headers = {"Authorization": "Bearer " + os.environ["FRESHET_TOKEN"]}

with Client(transport=RequestsHTTPTransport(url, headers), fetch_schema_from_transport=True) as session:
    session.execute(gql('mutation { registerDag(input: {name: "py", tasks: [{name: "t"}]}) { version } }'))
    session.execute(gql('mutation { triggerDag(dag: "py") { id } }'))


async def main() -> None:
    socket = url.replace("http", "ws", 1)
    for transport in (WebsocketsTransport(socket, init_payload=headers), AIOHTTPWebsocketsTransport(socket, headers=headers)):
        async with Client(transport=transport, fetch_schema_from_transport=True) as session:
            async for answer in session.subscribe(gql('subscription { events(dags: ["py"], kinds: [RUN_STATE], after: "0") { state dag { name } } }')):
                if answer["events"]["state"] == "SUCCESS":
                    print(answer["events"]["dag"]["name"])
                    break
    async with Client(transport=AIOHTTPTransport(url, headers), fetch_schema_from_transport=True) as session:
        print((await session.execute(gql("{ runs { nodes { state } } }")))["runs"]["nodes"])


asyncio.run(main())
