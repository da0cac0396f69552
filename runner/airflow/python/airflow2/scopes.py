"""Works out which rows a SQL statement can see, so that only those need be fetched.

It errs on one side only: a condition that it does not understand is ignored, so a scope holds at least the rows that matter.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

TOKEN = re.compile(r"""'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/|(?:"[^"]*"|[\w.])+|[<>!=]+|\S""", re.DOTALL)
CLAUSES = {"select", "from", "where", "group", "having", "order", "limit", "update", "set", "into", "values"}
JOINS = {",", "join", "inner", "cross", "left", "right", "full", "outer", "natural"}
RUN_COLUMNS = "dag_id", "run_id"

Tokens = list[Any]  # each a word in lower case, a Value, or the Tokens within parentheses


@dataclass(frozen=True)
class Value:
    value: Any


@dataclass(eq=False)
class Scope:
    """The rows of one mention of a table."""

    table: str
    equal: dict[str, list[Any]] = field(default_factory=dict)  # each column has one of these values
    bounds: list[tuple[str, str, Any]] = field(default_factory=list)  # column, operator, value
    run: Scope | None = None  # the run that each row belongs to lies in this scope
    latest: int | None = None  # only so many rows, those with the latest execution_date
    written: bool = False
    fetched: bool = True  # false if it reads no row, or only those that come with another scope's
    selected: set[str] = field(default_factory=set, repr=False)  # the columns in the result,
    compared: set[str] = field(default_factory=set, repr=False)  # and those that decide which rows are in it


def scopes_of(sql: str, parameters: Sequence[Any]) -> list[Scope]:
    values, stack = iter(parameters), [[]]
    for token in TOKEN.findall(sql):
        if token == "(":
            stack.append([])
        elif token == ")":
            inner = stack.pop()
            stack[-1].append(inner)
        elif token == "?":
            stack[-1].append(Value(next(values)))
        elif token[0] == "'":
            stack[-1].append(Value(token[1:-1].replace("''", "'")))
        elif token.isdigit():
            stack[-1].append(Value(int(token)))
        elif not token.startswith(("--", "/*")):
            stack[-1].append(token.replace('"', "").lower())
    return list(scopes_in(stack[0], {}))


def split(tokens: Tokens, separators: set[str]) -> list[Tokens]:
    parts: list[Tokens] = [[]]
    for token in tokens:
        if isinstance(token, str) and token in separators:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def words_in(tokens: Tokens) -> Iterator[str]:
    """Passes over the queries inside, whose names are their own."""
    for token in tokens:
        if isinstance(token, str):
            yield token
        elif isinstance(token, list) and "select" not in token:
            yield from words_in(token)


def clauses_of(tokens: Tokens) -> dict[str, Tokens]:
    clauses: dict[str, Tokens] = {"": []}
    current = clauses[""]
    for before, token in zip(["", *tokens], tokens):
        if isinstance(token, str) and token in CLAUSES and (before, token) != ("distinct", "from"):
            current = clauses.setdefault(token, [])
        else:
            current.append(token)
    return clauses


def scopes_in(tokens: Tokens, outer: dict[str, Scope]) -> Iterator[Scope]:
    for part in split(tokens, {"union", "intersect", "except"}):
        query = Query(outer)
        names = query.read(part, outer)
        yield from query.solve()
        for nested in query.nested:
            yield from scopes_in(nested, names)


class Query:
    """One SELECT, UPDATE, INSERT or DELETE, with each EXISTS that it requires taken as a join."""

    def __init__(self, outer: dict[str, Scope]) -> None:
        self.outer = list(outer.values())
        self.scopes: list[Scope] = []
        self.links: list[tuple[Scope, str, Scope, str]] = []  # columns that are equal
        self.nested: list[Tokens] = []
        self.outer_join = False
        self.understood = True  # every condition is in the scopes, exactly

    def read(self, tokens: Tokens, outer: dict[str, Scope]) -> dict[str, Scope]:
        """Returns the scopes by the names that they have in it."""
        clauses, names = clauses_of(tokens), dict(outer)
        for target in clauses.get("update"), clauses.get("into"):
            if target:
                name = target[2] if target[0] == "or" else target[0]
                names[name] = self.add(name, written=True, fetched="into" not in clauses)
        sources, joins = clauses.pop("from", []), []
        self.outer_join |= any(word in sources for word in ("left", "right", "full"))
        for source in split(sources, JOINS):
            table, *conditions = split(source, {"on", "using"})
            joins += conditions
            if isinstance(table[0], list):  # a query, or tables joined in parentheses
                self.understood = False
                self.nested.append(table[0] if table[0][0] in ("select", "with") else ["from", *table[0]])
                names.pop(table[-1] if len(table) > 1 else "", None)
            else:
                names[table[-1]] = self.add(table[0], written="delete" in clauses[""])
        alone = self.scopes[0] if len(self.scopes) == 1 and len(split(sources, JOINS)) <= 1 and not outer else None
        for name, clause in (*clauses.items(), *(("on", condition) for condition in joins)):
            for word in words_in(clause) if name not in ("set", "into", "values") else ():
                alias, _, column = word.rpartition(".")
                if scope := names.get(alias) if alias else alone:
                    (scope.selected if name == "select" else scope.compared).add(column)
        for condition in joins:
            self.require(condition, names, alone, in_join=True)
        self.require(clauses.pop("where", []), names, alone)
        self.nested += [token for clause in clauses.values() for token in clause if isinstance(token, list)]
        if alone and self.understood and not self.nested and "distinct" not in clauses.get("select", []) and "group" not in clauses:
            order, limit = clauses.get("order", []), [token for token in clauses.get("limit", []) if token != "offset"]
            by_date = len(order) == 3 and order[1].rpartition(".")[2] == "execution_date" and order[2] == "desc"
            if by_date and limit and all(isinstance(token, Value) and token.value >= 0 for token in limit):
                alone.latest = sum(token.value for token in limit)
        return names

    def add(self, table: str, **kinds: bool) -> Scope:
        self.scopes.append(Scope(table.removeprefix("main."), **kinds))
        return self.scopes[-1]

    def require(self, condition: Tokens, names: dict[str, Scope], alone: Scope | None, in_join: bool = False) -> None:
        def column(token: Any) -> tuple[Scope, str] | None:
            alias, _, name = token.rpartition(".") if isinstance(token, str) else ("", "", "")
            scope = names.get(alias) if alias else alone
            return (scope, name) if scope and name else None

        for term in [condition] if "or" in condition or "case" in condition else split(condition, {"and"}):
            left, operator, right = term if len(term) == 3 else (None, None, None)
            if operator == "=" and isinstance(left, Value):
                left, right = right, left
            own, other = column(left), column(right) if isinstance(right, str) and "." in right else None
            if len(term) == 1 and isinstance(term[0], list) and "select" not in term[0]:
                self.require(term[0], names, alone, in_join)
            elif own and other and operator == "=":
                self.understood = False
                self.links.append((*own, *other))
            elif len(term) == 2 and term[0] == "exists" and not in_join and is_plain(term[1]):
                self.understood = False
                self.read(term[1], names)
            elif not own or own[0] in self.outer or in_join and self.outer_join or not self.narrow(*own, operator, right):
                self.understood = False
                self.nested += [token for token in term if isinstance(token, list)]

    def narrow(self, scope: Scope, column: str, operator: str, right: Any) -> bool:
        values = [token for token in right if token != ","] if operator == "in" and isinstance(right, list) else [right]
        if not all(isinstance(token, Value) for token in values):
            return False
        if operator in ("<", "<=", ">", ">="):
            scope.bounds.append((column, operator, right.value))
        elif operator in ("=", "==", "in") and column not in scope.equal:
            scope.equal[column] = [token.value for token in values]
        else:
            return False
        return True

    def solve(self) -> list[Scope]:
        links = self.links + [(c, d, a, b) for a, b, c, d in self.links]
        for scope, column, other, name in list(links):
            if (column, other.table, name) == ("dag_run_id", "dag_run", "id"):
                links += [link for each in RUN_COLUMNS for link in ((scope, each, other, each), (other, each, scope, each))]
        for _ in self.scopes:
            for scope, column, other, name in links:
                if name in other.equal and scope not in self.outer:
                    scope.equal.setdefault(column, other.equal[name])
        # Instances and XComs are fetched with their runs, so a run that is only joined to them needs no fetch of its own.
        for scope in self.scopes if not self.outer_join else ():
            for run in self.scopes if scope.table in ("task_instance", "xcom") else ():
                if run.table == "dag_run" and all((scope, each, run, each) in links for each in RUN_COLUMNS):
                    run.fetched = False
                    scope.run = scope.run or Scope("dag_run")
                    scope.run.equal.update(run.equal)
                    scope.run.bounds += run.bounds
        return self.scopes


def is_plain(query: Tokens) -> bool:
    """Reports whether a query has a row only if its conditions hold for some rows of its tables."""
    clauses = clauses_of(query)
    plain_list = not any(isinstance(token, list) for token in clauses.get("select", [[]]))
    return plain_list and clauses.keys() <= {"", "select", "from", "where"} and len(split(query, {"union", "intersect", "except"})) == 1
