"""A worker's periodic work. It has threads of its own, so it never waits for a session's slot."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from django.db import DatabaseError, close_old_connections, connection

logger = logging.getLogger(__name__)


class Timer:
    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._threads: list[threading.Thread] = []

    def every(self, seconds: float, job: Callable[[], object], *, urgent: bool = False) -> None:
        """Run `job` on a thread of its own, so that a slow job delays no other.

        An `urgent` one has a database connection of its own too, and never queues behind sessions for the pool's.
        """
        thread = threading.Thread(target=self._repeat, args=(seconds, job, urgent), name=job.__name__, daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join(timeout=5)

    def _repeat(self, seconds: float, job: Callable[[], object], urgent: bool) -> None:
        if urgent:
            shared = connection.settings_dict
            connection.settings_dict = shared | {"CONN_MAX_AGE": None, "OPTIONS": _without_pool(shared["OPTIONS"])}
        # A rare job gets its first turn early, or a worker that is restarted often would never reach it.
        pause = min(seconds, 60)
        while not self._stopped.wait(pause):
            pause = seconds
            try:
                job()
            except DatabaseError as error:
                logger.warning("%s cannot reach the database: %s", job.__name__, error)
            except Exception:
                logger.exception("%s failed.", job.__name__)
            finally:
                close_old_connections()
        connection.close()


def _without_pool(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name != "pool"}
