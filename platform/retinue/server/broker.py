"""The embedded default's broker: Kombu's in-memory one, woken by each message instead of polling."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

# Also how soon the worker notices that it should stop.
IDLE_SECONDS = 0.1

_arrived = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _arrived.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        assert self.cycle
        _arrived.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            _arrived.wait(IDLE_SECONDS)
            raise TimeoutError from None
