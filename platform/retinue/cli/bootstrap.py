"""Brings Django up for the commands that need it. Nothing here imports it until it is called."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import typer

from retinue.core.errors import Refusal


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


@contextmanager
def refusals_reported() -> Iterator[None]:
    """Turn a refusal into one line instead of a traceback."""
    try:
        yield
    except Refusal as refusal:
        fail(f"{refusal.attr}: {refusal.detail}" if refusal.attr else refusal.detail)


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
        with refusals_reported():
            schema.migrate()
    if problem := checks.database_current():
        fail(problem)


def data_dir() -> Path:
    from retinue.server import environment

    with settings_checked():
        return environment.data_dir()


@contextmanager
def data_folder_locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "runner.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        fail(f"Retinue is already running on {folder}. Stop it, or give this one its own RETINUE_DATA_DIR.")
    # A lock that root made would keep the server's own user out.
    with suppress(PermissionError):
        os.chown(lock.lock_file, folder.stat().st_uid, -1, follow_symlinks=False)
    try:
        yield
    finally:
        lock.release()
