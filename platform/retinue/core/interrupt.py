import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Interrupted(Exception):
    """Blocking work was ended from another thread."""


class Interrupt:
    """Lets one thread end another's blocking call: a model request, a command, a pause."""

    def __init__(self) -> None:
        self._fired = threading.Event()
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], object]] = []

    @property
    def fired(self) -> bool:
        return self._fired.is_set()

    def fire(self) -> None:
        with self._lock:
            self._fired.set()
            callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            callback()

    def check(self) -> None:
        if self.fired:
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        if self._fired.wait(seconds):
            raise Interrupted

    @contextmanager
    def calling(self, stop: Callable[[], object]) -> Iterator[None]:
        """Call `stop`, which must not block, if the interrupt fires during the block or has fired already."""
        with self._lock:
            fired = self.fired
            if not fired:
                self._callbacks.append(stop)
        if fired:
            stop()
        try:
            yield
        finally:
            with self._lock:
                if stop in self._callbacks:
                    self._callbacks.remove(stop)
