"""A few database connections serve many sessions and viewers, as long as none is held while waiting."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import close_old_connections, connection

# Some views wait for a provider or a git host, so there are more threads than connections.
_threads = ThreadPoolExecutor(max_workers=64, thread_name_prefix="request")

# Python runs one thread at a time. Dozens of requests at once would each be slower, and would starve the transaction
# that sessions are waiting behind. A request that blocks unannounced delays the others by the patience at most.
_PATIENCE_SECONDS = 0.5
_turns = threading.Semaphore(2)
_this_thread = threading.local()

_SHARED_SECONDS = 1
_shared: dict[Hashable, asyncio.Task[Any]] = {}


def release_connection() -> None:
    """Give a pooled connection back, and a request's turn. Call this before blocking."""
    _pass_turn()
    if connection.settings_dict["CONN_MAX_AGE"] == 0 and not connection.in_atomic_block:
        connection.close()


async def in_thread[**P, T](work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run code that uses the database without blocking the event loop."""

    def run() -> T:
        _this_thread.has_turn = connection.vendor == "sqlite" and _turns.acquire(timeout=_PATIENCE_SECONDS)
        try:
            return work(*args, **kwargs)
        finally:
            _pass_turn()
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_threads, run)


async def in_thread_once[**P, T](key: Hashable, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """As `in_thread`, but callers that come with the same key at about the same time share the first one's result."""
    if key not in _shared:
        task = _shared[key] = asyncio.create_task(in_thread(work, *args, **kwargs))
        task.add_done_callback(lambda _: task.get_loop().call_later(_SHARED_SECONDS, _shared.pop, key))
    result: T = await asyncio.shield(_shared[key])
    return result


def _pass_turn() -> None:
    if vars(_this_thread).pop("has_turn", False):
        _turns.release()
