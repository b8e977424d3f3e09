import asyncio
from collections.abc import Callable
from itertools import groupby

from agents.llm.messages import Delta
from retinue.core.text import storable

INTERVAL_SECONDS = 0.04


class DeltaBatcher:
    """Delivers the first delta at once and later ones in batches. Lives on the event loop."""

    def __init__(self, deliver: Callable[[list[Delta]], None]) -> None:
        self._deliver = deliver
        self._pending: list[Delta] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, delta: Delta) -> None:
        self._pending.append(delta)
        if self._timer is None:
            self._tick()

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        if pending:
            runs = groupby(pending, key=lambda delta: delta.kind)
            self._deliver([Delta(kind, storable("".join(delta.text for delta in run))) for kind, run in runs])

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _tick(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(INTERVAL_SECONDS, self._tick) if self._pending else None
        self.flush()
