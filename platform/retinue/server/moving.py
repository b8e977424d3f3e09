"""Copies an embedded database into PostgreSQL, whole or not at all."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
from django.apps import apps
from django.core.management.color import no_style
from django.db import DatabaseError, connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import ConnectionHandler

from agents.providers import keycheck
from retinue.core.errors import Invalid
from retinue.server import schema
from teams.models import Team, User

_SOURCE = "embedded"


def move_from(database: Path) -> int:
    """Return the number of rows. The caller holds the lock on the database's folder."""
    if not database.exists():
        raise Invalid(f"There is no database in {database.parent}. Name the data folder of the embedded server.")
    tables = [model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy]
    with _opened(database) as source, transaction.atomic():
        if schema.applied(source) != schema.applied(connection):
            raise Invalid("The SQLite database is of another version. Run `retinue migrate` without DATABASE_URL.")
        if Team.objects.exists() or User.objects.exists():
            raise Invalid("The PostgreSQL database already has teams or accounts. Point DATABASE_URL at an empty one.")
        # Migrating has put rows there, such as Django's content types.
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), [each._meta.db_table for each in tables]))
        # Foreign keys are checked at the commit, so the tables can come in any order.
        copied = sum(map(_copy, tables))
        _continue_sequences(source, tables)
        if keycheck.find_problem():
            raise Invalid(
                "RETINUE_MASTER_KEYS lacks a key that the saved credentials need, so nothing was moved. "
                f"Give it every line of {database.with_name('master-keys')}, separated by commas."
            )
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return copied


@contextmanager
def _opened(database: Path) -> Iterator[BaseDatabaseWrapper]:
    handler = ConnectionHandler({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}})
    with closing(handler.create_connection("default")) as source:
        source.alias, connections[_SOURCE] = _SOURCE, source
        # One transaction, so that every table is read as of one moment.
        with transaction.atomic(using=_SOURCE):
            yield source


def _copy(model: type[models.Model]) -> int:
    """By COPY, since the ORM's inserts would stamp `auto_now` columns anew."""
    quoted, fields, table = connection.ops.quote_name, model._meta.concrete_fields, model._meta.db_table
    rows = model._base_manager.using(_SOURCE).order_by().values_list(*(field.attname for field in fields))
    at_once = 1 if any(isinstance(field, models.BinaryField) for field in fields) else 100
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    target = connections["default"]
    try:
        with target.cursor() as cursor:
            with cursor.copy(f"COPY {quoted(table)} ({columns}) FROM STDIN") as copy:
                for row in rows.iterator(at_once):
                    copy.write_row(
                        [field.get_db_prep_save(each, target) for field, each in zip(fields, row, strict=True)]
                    )
            return int(cursor.rowcount)
    except (psycopg.Error, DatabaseError) as error:
        raise Invalid(f"The table {table} could not be copied, so nothing was moved: {error}") from None


def _continue_sequences(source: BaseDatabaseWrapper, tables: list[type[models.Model]]) -> None:
    """From SQLite's counters, not the highest ids: a new team must not get a deleted team's id, and so its folders."""
    with source.cursor() as cursor:
        cursor.execute("SELECT name, seq FROM sqlite_sequence")
        counters = dict(cursor.fetchall())
    with connection.cursor() as cursor:
        for meta in (model._meta for model in tables):
            if meta.auto_field and (last := counters.get(meta.db_table)):
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [meta.db_table, meta.auto_field.column, last]
                )
