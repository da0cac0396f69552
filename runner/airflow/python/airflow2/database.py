"""A SQLite database in memory with Airflow's tables, which tells its owner of each statement before and after it runs.

The warm parent makes it, and each fork has its own copy. It has no transactions, since it is only a view of Freshet's state.
"""

from __future__ import annotations

import contextlib
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy
from airflow import settings
from airflow.models import import_all_models
from airflow.models.base import Base
from sqlalchemy.orm import configure_mappers
from sqlalchemy.pool import StaticPool

from ..channel import Json


class Cursor(sqlite3.Cursor):
    """Reads all of a result at once, since the next statement may replace the rows under it."""

    rows: deque[Any] = deque()

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> Cursor:
        database = self.connection.database
        with database.lock:
            database.before(sql, parameters)
            self.rows = deque(sqlite3.Cursor.fetchall(super().execute(sql, parameters)))
            database.after()
        return self

    def executemany(self, sql: str, many: Iterable[Sequence[Any]]) -> Cursor:
        for parameters in many:
            self.execute(sql, parameters)
        return self

    def fetchone(self) -> Any:
        return self.rows.popleft() if self.rows else None

    def fetchmany(self, size: int = 1) -> list[Any]:
        return [self.rows.popleft() for _ in range(min(size, len(self.rows)))]

    def fetchall(self) -> list[Any]:
        return self.fetchmany(len(self.rows))


class Connection(sqlite3.Connection):
    database: Database

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def close(self) -> None:
        """SQLAlchemy closes a connection that a timeout has interrupted, but the task's callbacks still need this one."""


class Database:
    def __init__(self, before: Callable[[str, Sequence[Any]], None], after: Callable[[], None]) -> None:
        self.before, self.after = before, after
        self.lock = threading.RLock()
        self.connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, factory=Connection)
        self.connection.database = self
        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: self.connection, poolclass=StaticPool, future=True)
        engine.dialect.supports_sane_multi_rowcount = False
        import_all_models()
        configure_mappers()
        self.tables = dict(Base.metadata.tables)
        self.encoders: dict[str, dict[str, Any]] = {}
        for name, table in self.tables.items():
            self.create(table, engine.dialect)
            self.encoders[name] = {column.name: column.type.dialect_impl(engine.dialect).bind_processor(engine.dialect) for column in table.columns}
        settings.engine = engine
        settings.Session.remove()
        settings.Session.configure(bind=engine)

    def create(self, table: Any, dialect: Any) -> None:
        """Leaves out all constraints but the primary key. Freshet's rows need not meet them: two runs may share a logical date."""
        columns = [f'"{column.name}" {self.declared(column, dialect)}' for column in table.columns]
        key = ", ".join(f'"{column.name}"' for column in table.primary_key.columns)
        self.run(f'CREATE TABLE "{table.name}" ({", ".join(columns)}{f", PRIMARY KEY ({key})" * bool(key)})')

    @staticmethod
    def declared(column: Any, dialect: Any) -> str:
        if column.name == "map_index":
            return "INTEGER DEFAULT -1"
        return "INTEGER" if column.name == "id" else column.type.compile(dialect)

    @contextlib.contextmanager
    def unheard(self) -> Iterator[None]:
        """Lets the ORM's statements run without the owner's hearing of them."""
        before, self.before = self.before, lambda *_: None
        try:
            yield
        finally:
            self.before = before

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Runs a statement that the owner does not hear of."""
        return self.connection.cursor(sqlite3.Cursor).execute(sql, parameters).fetchall()

    def put(self, table: str, row: Json) -> None:
        """Stores a row, without the columns that this version of Airflow lacks."""
        encoders = self.encoders[table]
        values = {name: encode(value) if (encode := encoders[name]) else value for name, value in row.items() if name in encoders}
        names = ", ".join(f'"{name}"' for name in values)
        self.run(f'INSERT OR REPLACE INTO "{table}" ({names}) VALUES ({", ".join("?" * len(values))})', list(values.values()))
