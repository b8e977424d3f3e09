"""Commands that go on after the call that started them has returned."""

import threading
from concurrent.futures import Future
from typing import Any, cast

from retinue.core.interrupt import Interrupt
from runners.sandbox.connection import Connection
from runners.sandbox.protocol import Refused
from runners.sandbox.values import Ending, Outcome, SandboxError

MAX_JOBS = 64  # running at once in one sandbox
MAX_UNREAD_OUTPUT = 30_000
_REPLY_SECONDS = 10


class Job:
    def __init__(self, connection: Connection, number: int) -> None:
        self._connection = connection
        self._number = number
        # Holds the output that nobody had read. It is set even if the whole sandbox ends.
        self.end = cast(Future[Outcome], connection.ask("follow", MAX_UNREAD_OUTPUT, number)[1])

    def read(self) -> Outcome:
        """What it has printed since the last read. Once it has ended, the rest is in `end`."""
        return self._ask("read")

    def wait(self, seconds: float, interrupt: Interrupt) -> None:
        wait_for(self.end, seconds, interrupt)
        interrupt.check()

    def write(self, data: bytes | None) -> None:
        """Add to its input, or with None close that."""
        self._ask("write", data)

    def stop(self) -> None:
        """Kill it, with all that it started."""
        self._connection.send("stop", self._number, Ending.STOPPED.value)

    def _ask(self, operation: str, *arguments: object) -> Outcome:
        _, pending = self._connection.ask(operation, MAX_UNREAD_OUTPUT, self._number, *arguments)
        try:
            reply = pending.result(_REPLY_SECONDS)
        except TimeoutError:
            self._connection.kill(Ending.LOST)
            return Outcome(Ending.LOST)
        if isinstance(reply, Refused):
            raise SandboxError(reply.reason)
        return cast(Outcome, reply)


def wait_for(future: Future[Any], seconds: float, interrupt: Interrupt) -> bool:
    """Whether the future finished before the time ran out or the interrupt fired."""
    if not future.done():
        woken = threading.Event()
        future.add_done_callback(lambda _: woken.set())
        with interrupt.calling(woken.set):
            woken.wait(seconds)
    return future.done()
