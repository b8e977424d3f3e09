"""Queries that are built and compiled once. The ORM takes several times longer over that than the database does.

Only for the few that every request, start or turn makes.
"""

from collections.abc import Callable, Mapping
from copy import copy
from datetime import datetime
from functools import cache
from types import CodeType
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Expression, Field, Model, QuerySet


def fetch[*Values, Row](build: Callable[[*Values], QuerySet[Any, Row]], *values: *Values) -> list[Row]:
    """Return the rows of `build(*values)`, which is called only once, with a placeholder for each value.

    So it may use its arguments only as values in filters, and anything else that varies must be an argument too.
    """
    if build.__code__ not in _compiled:
        if build.__closure__:
            raise TypeError("A prepared query would keep the first value of a local variable. Pass it as an argument.")
        placeholders: Any = [_Placeholder(position) for position in range(len(values))]
        _compiled[build.__code__] = _Compiled(build(*placeholders))
    return _compiled[build.__code__].run(values)


def fetch_one[*Values, Row](build: Callable[[*Values], QuerySet[Any, Row]], *values: *Values) -> Row | None:
    """For a query that has at most one row."""
    return next(iter(fetch(build, *values)), None)


def update(model: type[Model], *, where: Mapping[str, Any], values: Mapping[str, Any]) -> int:
    """Set plain values on the rows that equal `where`, and return how many there were."""
    sql, fields = _update_statement(model, tuple(values), tuple(where))
    given = zip(fields, (*values.values(), *where.values()), strict=True)
    with connection.cursor() as cursor:
        cursor.execute(sql, [field.get_db_prep_save(value, cursor.db) for field, value in given])
        return int(cursor.rowcount)


def insert(*rows: Model) -> None:
    """Store new rows of one model. A key that the database generates is not read back."""
    model: type = type(rows[0])
    sql, fields = _insert_statement(model)
    with connection.cursor() as cursor:
        values = [[field.get_db_prep_save(field.pre_save(row, True), cursor.db) for field in fields] for row in rows]
        cursor.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _insert_statement(model: Any) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})', fields


@cache
def _update_statement(model: Any, changed: tuple[str, ...], matched: tuple[str, ...]) -> tuple[str, list[Any]]:
    fields = [model._meta.get_field(name) for name in (*changed, *matched)]
    terms = [f'"{field.column}" = %s' for field in fields]
    assignments, conditions = ", ".join(terms[: len(changed)]), " AND ".join(terms[len(changed) :])
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {conditions}', fields


class _Placeholder(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Compiled:
    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        self._queryset = queryset
        self._compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = self._compiler.as_sql()
        converters = self._compiler.get_converters([column for column, *_ in self._compiler.select])
        self._compiler.get_converters = lambda columns: converters

    def run(self, values: tuple[Any, ...]) -> list[Any]:
        compiler = copy(self._compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        adapt = compiler.connection.ops.adapt_datetimefield_value
        given = [adapt(value) if isinstance(value, datetime) else value for value in values]
        parameters = [given[each.position] if isinstance(each, _Placeholder) else each for each in self._parameters]
        compiler.as_sql = lambda: (self._sql, parameters)
        queryset: Any = self._queryset.all()
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)


_compiled: dict[CodeType, _Compiled] = {}
