"""A few database connections serve many sessions and viewers, as long as none is held while waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import close_old_connections, connection

P = ParamSpec("P")
T = TypeVar("T")

# Some views wait for a provider or a git host, so there are more threads than connections.
_threads = ThreadPoolExecutor(max_workers=64, thread_name_prefix="request")


def release_connection() -> None:
    """Give a pooled connection back. Call this before blocking."""
    if connection.settings_dict["CONN_MAX_AGE"] == 0 and not connection.in_atomic_block:
        connection.close()


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run code that uses the database without blocking the event loop."""

    def run() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)
