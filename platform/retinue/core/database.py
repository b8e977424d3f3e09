"""A few database connections serve many sessions and viewers, as long as none is held while waiting."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import close_old_connections, connection

# Some views wait for a provider or a git host, so there are more threads than connections.
_threads = ThreadPoolExecutor(max_workers=64, thread_name_prefix="request")

_SHARED_SECONDS = 1
_shared: dict[Hashable, asyncio.Task[Any]] = {}


def release_connection() -> None:
    """Give a pooled connection back. Call this before blocking."""
    if not connection.in_atomic_block:
        connection.close()


async def in_thread[**P, T](work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run code that uses the database without blocking the event loop."""

    def run() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)


async def in_thread_once[**P, T](key: Hashable, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """As `in_thread`, but callers that come with the same key at about the same time share the first one's result."""
    if key not in _shared:
        task = _shared[key] = asyncio.create_task(in_thread(work, *args, **kwargs))
        task.add_done_callback(lambda _: task.get_loop().call_later(_SHARED_SECONDS, _shared.pop, key))
    result: T = await asyncio.shield(_shared[key])
    return result
