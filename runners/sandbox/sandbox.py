import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from retinue.core import eventloop
from retinue.core.interrupt import Interrupt, Interrupted
from runners.sandbox.bridge import Bridge
from runners.sandbox.connection import Connection
from runners.sandbox.jobs import MAX_JOBS, Job, wait_for
from runners.sandbox.layout import Layout
from runners.sandbox.protocol import Refused
from runners.sandbox.values import MB, Ending, Limits, Mount, Outcome, SandboxError

_START_SECONDS = 60
# How long the executor may take to end a job before the whole sandbox is ended instead.
_STOP_SECONDS = 0.7
_OVERDUE_SECONDS = 3
# On a full disk, commands still run, so that they can make room, but write only small files.
_FILE_CAP_WHEN_FULL = MB

# Bubblewrap dies with the thread that started it, and this one lasts as long as the process.
_launcher = ThreadPoolExecutor(1, thread_name_prefix="sandbox-launcher")


class Sandbox:
    """A confined place to run commands, shared by any number of threads. It starts, and restarts, when needed."""

    def __init__(self, layout: Layout, limits: Limits, *, is_full: Callable[[], bool] = lambda: False) -> None:
        self.limits = limits
        self.commands_started = 0
        self.commands_ended = 0
        self.jobs: dict[str, Job] = {}  # by call id
        self._layout = layout
        self._is_full = is_full
        self._lock = threading.Lock()
        self._launch: Future[Connection] | None = None
        self._retired = False
        self.bridge = Bridge()
        self._open_run: Future[None] | None = None

    @property
    def connection(self) -> Connection | None:
        """The live executor, if there is one."""
        launch = self._launch
        if launch and launch.done() and not launch.exception() and not launch.result().closed:
            return launch.result()
        return None

    @property
    def is_empty(self) -> bool:
        """Whether the workspace holds nothing. This reads one name, follows no link and needs no running sandbox."""
        return next(self._layout.folder.glob("workspace/*"), None) is None

    @property
    def has_room_for_job(self) -> bool:
        return sum(not job.end.done() for job in list(self.jobs.values())) < MAX_JOBS

    def warm(self) -> Future[Connection]:
        """Start in the background. A failure to start is raised by `run`."""
        with self._lock:
            if self._retired:
                raise SandboxError("This workspace has been closed.")
            if self._launch is None or (self._launch.done() and self.connection is None):
                self._launch = _launcher.submit(self._connect, self._layout, None)
            return self._launch

    def add_mounts(self, mounts: Sequence[Mount]) -> None:
        """A running sandbox cannot gain a mount, so a new one restarts it."""
        with self._lock:
            if all(mount in self._layout.mounts for mount in mounts):
                return
            by_target = {mount.target: mount for mount in (*self._layout.mounts, *mounts)}
            self._layout = replace(self._layout, mounts=tuple(by_target.values()))
            if self._launch:
                self._launch = _launcher.submit(self._connect, self._layout, self._launch)

    def run(
        self,
        argv: Sequence[str],
        *,
        call_id: str,
        stdin: bytes | None = b"",
        timeout: float,
        interrupt: Interrupt,
        max_output: int,
        open_network: bool = False,
        may_last: bool = False,
    ) -> Outcome:
        """Run a program in /project until it exits. What it leaves in the background stays up.

        A `call_id` that this executor has seen is refused, so give a fresh one to work that may be repeated.

        With `may_last`, its time-out ends only the wait: it is then RUNNING, and in `jobs`.
        A `stdin` of None stays open, for the job to be written to.

        With `open_network` it may reach any public host, and so it has the sandbox to itself: earlier processes
        are ended, other commands wait, and its connections are cut when it exits.
        """
        self._wait_for_open_run(interrupt)
        with self._network_opened(interrupt) if open_network else nullcontext():
            return self._run(argv, call_id, stdin, timeout, interrupt, max_output, may_last)

    def _wait_for_open_run(self, interrupt: Interrupt) -> None:
        while open_run := self._open_run:
            wait_for(open_run, _START_SECONDS, interrupt)
            interrupt.check()

    @contextmanager
    def _network_opened(self, interrupt: Interrupt) -> Iterator[None]:
        ours: Future[None] = Future()
        while self._open_run is not ours:
            self._wait_for_open_run(interrupt)
            with self._lock:
                self._open_run = self._open_run or ours
        try:
            if (connection := self.connection) and len(connection.threads_by_process()) > 1:
                self.stop()
            eventloop.run(self.bridge.set_open(True))
            yield
        finally:
            eventloop.run(self.bridge.set_open(False))
            self._open_run = None
            ours.set_result(None)

    def _run(
        self,
        argv: Sequence[str],
        call_id: str,
        stdin: bytes | None,
        timeout: float,
        interrupt: Interrupt,
        max_output: int,
        may_last: bool,
    ) -> Outcome:
        interrupt.check()
        launch = self.warm()
        if not (
            wait_for(launch, _START_SECONDS, interrupt) and wait_for(launch.result().started, _START_SECONDS, interrupt)
        ):
            interrupt.check()
            self.stop()
            raise SandboxError(f"The sandbox did not start within {_START_SECONDS} seconds.")
        connection = launch.result()
        reply = connection.started.result()
        if not isinstance(reply, Refused | Outcome):
            file_cap = _FILE_CAP_WHEN_FULL if self._is_full() else self.limits.disk_mb * MB
            words = [word.encode(errors="replace") for word in argv]
            with self._lock:
                self.commands_started += 1
            number, pending = connection.ask("start", max_output, call_id, words, stdin, timeout, file_cap, may_last)
            try:
                if not wait_for(pending, timeout + _OVERDUE_SECONDS, interrupt):
                    ending = Ending.STOPPED if interrupt.fired else Ending.TIMED_OUT
                    connection.send("stop", number, ending.value)
                    if not wait_for(pending, _STOP_SECONDS, Interrupt()):
                        connection.kill(Ending.LOST)
                    if interrupt.fired:
                        raise Interrupted
                    return Outcome(ending)
            finally:
                with self._lock:
                    self.commands_ended += 1
            reply = pending.result()
            if isinstance(reply, Outcome) and reply.ending is Ending.RUNNING:
                self.jobs[call_id] = Job(connection, number)
                reply = replace(reply, exit_code=None)
        if isinstance(reply, Refused):
            raise SandboxError(reply.reason)
        assert isinstance(reply, Outcome)
        return reply

    def renew(self) -> None:
        """An executor that goes 8 seconds without this ends everything in its sandbox."""
        if connection := self.connection:
            connection.renew()

    def stop(self, *, for_good: bool = False) -> None:
        """End every process, and wait until they are gone. Files stay."""
        with self._lock:
            self._retired |= for_good
            launch = self._launch
        _kill(launch)

    def stop_calls(self, prefix: str) -> None:
        """End what is left running of the calls whose ids start with `prefix`."""
        if connection := self.connection:
            connection.send("stop_calls", prefix)

    def _connect(self, layout: Layout, previous: Future[Connection] | None) -> Connection:
        _kill(previous)
        try:
            return Connection(layout, self.limits, self.bridge)
        except OSError as error:
            raise SandboxError(f"The sandbox did not start. {error}") from error


def _kill(launch: Future[Connection] | None) -> None:
    if launch and not launch.exception():
        launch.result().kill(Ending.STOPPED)
