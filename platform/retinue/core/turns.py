import threading
from collections.abc import Hashable
from time import monotonic


class Turns:
    """Lets a few go ahead at once. A turn lapses after `seconds`, so a holder that is slow or stuck holds up nobody."""

    def __init__(self, count: int, *, seconds: float) -> None:
        self._count = count
        self._seconds = seconds
        self._ends: dict[Hashable, float] = {}  # by holder, the oldest first
        self._first_in_line = threading.Lock()
        self._passed_on = threading.Condition()

    def take(self, holder: Hashable) -> None:
        with self._first_in_line, self._passed_on:
            while len(self._ends) >= self._count:
                oldest, end = next(iter(self._ends.items()))
                if not self._passed_on.wait(end - monotonic()):
                    self._ends.pop(oldest, None)
            self._ends[holder] = monotonic() + self._seconds

    def pass_on(self, holder: Hashable) -> None:
        with self._passed_on:
            if self._ends.pop(holder, None):
                self._passed_on.notify()
