"""A dbt adapter for SQLite, just enough to test against real dbt. Profile keys: type: sqlite, path, database, schema.

dbt sees three-part names, as on a warehouse. In the one file, a relation of the schema main is named by its
identifier, and any other "schema.identifier". SQL may call sleep(seconds).
"""
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from dbt.adapters.base import AdapterPlugin, BaseRelation
from dbt.adapters.contracts.connection import AdapterResponse, Connection, Credentials
from dbt.adapters.sql import SQLAdapter, SQLConnectionManager
from dbt_common.exceptions import DbtDatabaseError

RELATION = re.compile(r'"\w+"\."(?:main"\."|(\w+)"\.")(\w+)"')
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
sqlite3.register_adapter(Decimal, float)


def with_timestamps(_cursor: sqlite3.Cursor, row: tuple[Any, ...]) -> list[Any]:
    """SQLite keeps times as text, and source freshness wants them typed."""
    return [datetime.fromisoformat(cell) if TIMESTAMP.fullmatch(str(cell)) else cell for cell in row]


@dataclass
class SQLiteCredentials(Credentials):
    path: str
    type = "sqlite"

    @property
    def unique_field(self) -> str:
        return self.path

    def _connection_keys(self) -> tuple[str, ...]:
        return "path", "database", "schema"


class SQLiteConnections(SQLConnectionManager):
    TYPE = "sqlite"

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        handle = sqlite3.connect(connection.credentials.path, 60, isolation_level=None, check_same_thread=False)
        handle.execute("pragma synchronous = off")
        handle.create_function("sleep", 1, time.sleep)
        handle.row_factory = with_timestamps
        connection.handle, connection.state = handle, "open"
        return connection

    @classmethod
    def get_response(cls, cursor: sqlite3.Cursor) -> AdapterResponse:
        return AdapterResponse("OK", rows_affected=cursor.rowcount if cursor.rowcount >= 0 else None)

    @contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, sqlite3.Warning) as error:
            raise DbtDatabaseError(str(error)) from error

    def cancel(self, connection: Connection) -> None:
        connection.handle.interrupt()

    def add_begin_query(self) -> tuple[Connection, Any]:
        return self.add_query("begin immediate", auto_begin=False)

    def add_query(self, sql: str, auto_begin: bool = True, bindings: Any = None, *more: Any, **options: Any) -> tuple[Connection, Any]:
        flat = RELATION.sub(lambda name: '"' + ".".join(filter(None, name.groups())) + '"', sql)
        return super().add_query(flat, auto_begin, bindings or (), *more, **options)


class SQLiteAdapter(SQLAdapter):
    ConnectionManager = SQLiteConnections

    @classmethod
    def date_function(cls) -> str:
        return "datetime()"

    def list_schemas(self, database: str) -> list[str]:
        return ["main"]

    def create_schema(self, relation: BaseRelation) -> None:
        """A schema is only a prefix."""

    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        _, rows = self.execute("select name, type from sqlite_master where type in ('table', 'view')", fetch=True)
        found = [(*name.rpartition(".")[::2], kind) for name, kind in rows]
        return [
            self.Relation.create(schema_relation.database, schema_relation.schema, identifier, kind)
            for schema, identifier, kind in found
            if (schema or "main").lower() == schema_relation.schema.lower()
        ]


Plugin = AdapterPlugin(SQLiteAdapter, SQLiteCredentials, str(Path(__file__).parent))
