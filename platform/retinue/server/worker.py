"""Runs a Celery worker, and the runner that it wakes, inside this process."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import state
from django.conf import settings

from agents.llm.client import preload
from agents.providers.setup import load_platform
from retinue.server.celery import app
from runners.sessions.scheduling import SHARED_QUEUE, queue_of
from runners.worker.runner import LocalRunner

SLOT_CHECK_SECONDS = 0.025


@contextmanager
def working() -> Iterator[LocalRunner]:
    """The caller holds the lock on the data folder."""
    runner = LocalRunner()
    worker = app.WorkController(
        hostname=f"retinue@{runner.id}",
        pool="threads",
        concurrency=settings.RETINUE_CONCURRENCY,
        queues=[SHARED_QUEUE, queue_of(runner.id)],
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    if not settings.RETINUE_EMBEDDED:
        # A full worker sees that a slot has come free only when Celery's loop wakes, which is once a second by itself.
        worker.timer.call_repeatedly(SLOT_CHECK_SECONDS, lambda: None)  # type: ignore[union-attr]
    thread = threading.Thread(target=worker.start, name="celery", daemon=True)
    with runner.serving():
        thread.start()
        try:
            yield runner
        finally:
            runner.hand_over()
            state.should_stop = 0  # type: ignore[assignment]  # the exit code
            thread.join(timeout=10)
            state.should_stop = None


def warm_up() -> None:
    """Load, in the background, the SDK that the first session would otherwise wait two seconds for.

    Each takes tens of megabytes, so the others wait until a team uses them.
    """
    wires = {account.provider.wire for account in load_platform().accounts.values()}

    def load() -> None:
        for wire in wires:
            preload(wire)
        # What start-up made lives for ever, so the collector need not walk it again.
        gc.freeze()

    threading.Thread(target=load, name="warm-up", daemon=True).start()
