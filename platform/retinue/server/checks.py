"""What a server needs in order to work. Each check returns what is wrong and how to fix it, or None."""

import shutil

from django.conf import settings
from django.db import DatabaseError, connection
from kombu.exceptions import OperationalError

from agents.providers import keycheck
from retinue.server import schema
from retinue.server.celery import app


def database_reachable() -> str | None:
    try:
        # Not through the pool, which would wait half a minute and then hide the cause.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except (DatabaseError, connection.Database.Error) as error:  # type: ignore[attr-defined]
        where = "RETINUE_DATA_DIR" if settings.RETINUE_EMBEDDED else "DATABASE_URL, and that PostgreSQL is running"
        return f"The database cannot be reached: {str(error).splitlines()[0]}. Check {where}."
    return None


def database_current() -> str | None:
    return schema.find_problem()


def broker_reachable() -> str | None:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError as error:
        return f"Redis cannot be reached: {error} Check REDIS_URL, and that Redis is running."
    return None


def git_installed() -> str | None:
    return None if shutil.which("git") else "git is not installed. Install it, for example with `apt install git`."


def keys_match() -> str | None:
    return keycheck.find_problem()
