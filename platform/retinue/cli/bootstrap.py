"""Brings Django up for the commands that need it. Nothing here imports it until it is called."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)


@contextmanager
def settings_checked() -> Iterator[None]:
    """Turn a wrong setting into one line instead of a traceback."""
    from django.core.exceptions import ImproperlyConfigured

    try:
        yield
    except ImproperlyConfigured as error:
        fail(str(error))


def load_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "retinue.server.settings"
    with settings_checked():
        django.setup()


def prepare(*, migrate: bool = False) -> None:
    """Load Django and make sure of the database. The embedded one is always migrated, any other only on request."""
    load_django()

    from django.conf import settings

    from retinue.server import checks, schema

    if problem := checks.database_reachable():
        fail(problem)
    if migrate or settings.RETINUE_EMBEDDED:
        schema.migrate()
    elif problem := checks.database_current():
        fail(problem)
