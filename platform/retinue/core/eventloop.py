"""The process's one event loop. It carries all network I/O; everything else is plain code on threads."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError, Future
from typing import Any

import uvloop

from retinue.core.interrupt import Interrupt, Interrupted

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def shared_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = uvloop.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="network", daemon=True).start()
        return _loop


def submit[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, shared_loop())


def run[T](work: Coroutine[Any, Any, T], *, interrupt: Interrupt | None = None) -> T:
    """Run `work` on the shared loop, and block this thread until it ends or `interrupt` fires."""
    future = submit(work)
    if interrupt is None:
        return future.result()
    try:
        with interrupt.calling(future.cancel):
            return future.result()
    except CancelledError:
        raise Interrupted from None
