"""Tells a full disk, or a server that is down, from a fault in the code."""

import errno
from importlib import import_module

from django.conf import settings
from django.db import OperationalError, connection

DISK_FULL = "The server's disk is full, so this was not saved. Try again once its operator has made room."
RETRY_SECONDS = 5
# An installation without Redis is spared importing its client.
REDIS_ERRORS: tuple[type[Exception], ...] = (import_module("redis").RedisError,) if settings.REDIS_URL else ()


def outage_behind(error: BaseException | None) -> str | None:
    """What to tell whoever met the error, if trying again later can help."""
    cause = error and (error.__cause__ or error)
    if (
        getattr(cause, "errno", None) == errno.ENOSPC
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    ):
        return DISK_FULL
    if isinstance(error, OperationalError) and connection.vendor == "postgresql":
        return "The server cannot reach its database. Try again in a moment."
    if isinstance(error, REDIS_ERRORS):
        return "The server cannot reach Redis. Try again in a moment."
    return None
