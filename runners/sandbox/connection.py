"""One life of an executor, as its owner sees it."""

import asyncio
import itertools
import os
import resource
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import cast

import psutil

from retinue.core import eventloop
from runners.sandbox import bubblewrap, processes
from runners.sandbox.bridge import Bridge
from runners.sandbox.layout import Layout
from runners.sandbox.protocol import BadReply, Ready, Refused, Reply, ReplyReader, request
from runners.sandbox.values import MB, Ending, Limits, Outcome

RENEWAL_SECONDS = 8.0
_EXIT_SECONDS = 5
# The watchdog ends whichever job passes a cap. The kernel's limits lie beyond, for what happens between two looks.
_SPARE_PROCESSES = 32
_MEMORY_FACTOR = 2


class Connection(asyncio.Protocol):
    """Its I/O is on the shared loop, so a stuck executor blocks no caller. Public methods suit any thread."""

    def __init__(self, layout: Layout, limits: Limits, bridge: Bridge) -> None:
        self._handover, theirs = socket.socketpair()
        with theirs:
            self._greeting = request("listen", theirs.fileno())
            self._process, channel = bubblewrap.launch(layout, limits, theirs.fileno())
        self._bridge = bridge
        self._listening: asyncio.Task[None] | None = None
        self._loop = eventloop.shared_loop()
        self._transport: asyncio.Transport | None = None
        self._reader = ReplyReader()
        self._numbers = itertools.count(1)
        self._ending = Ending.LOST
        self._hung_up = False
        self._closed = threading.Event()
        self._executor: psutil.Process | None = None
        self.started: Future[Reply] = Future()
        self._waiting = {0: self.started}
        kernel_limits = {
            resource.RLIMIT_NPROC: limits.processes + _SPARE_PROCESSES,
            resource.RLIMIT_DATA: limits.memory_mb * MB * _MEMORY_FACTOR,
            resource.RLIMIT_FSIZE: limits.disk_mb * MB,
            resource.RLIMIT_CORE: 0,
        }
        self._greeting += request("renew", RENEWAL_SECONDS) + request("configure", layout.environment(), kernel_limits)
        eventloop.submit(self._loop.create_unix_connection(lambda: self, sock=channel))

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def threads_by_process(self) -> dict[int, int]:
        """The executor and all that it has started."""
        return processes.descendants(self._executor.pid) if self._executor and not self.closed else {}

    def send(self, operation: str, *arguments: object) -> None:
        self._loop.call_soon_threadsafe(self._write, request(operation, *arguments))

    def renew(self) -> None:
        self.send("renew", RENEWAL_SECONDS)

    def ask(self, operation: str, max_output: int, *arguments: object) -> tuple[int, Future[Reply]]:
        """Send a request that gets one reply, and return its number too."""
        number = next(self._numbers)
        reply: Future[Reply] = Future()
        message = request(operation, number, max_output, *arguments)

        def start() -> None:
            if self.closed:
                reply.set_result(Outcome(self._ending))
                return
            self._waiting[number] = reply
            self._reader.expect(number, max_output)
            self._write(message)

        self._loop.call_soon_threadsafe(start)
        return number, reply

    def kill(self, ending: Ending) -> None:
        """End everything in the sandbox, and wait until it is gone."""
        self._ending = ending
        # Bubblewrap killed during its set-up can leave a child behind, so a starting executor is told to exit.
        self._loop.call_soon_threadsafe(self._hang_up)
        self._kill_executor()
        if not self._closed.wait(_EXIT_SECONDS):
            self._process.kill()

    def _kill_executor(self) -> None:
        # Bubblewrap outlives the executor, which outlives every command. So after this kill,
        # the channel closes only once nothing is left running.
        if self._executor:
            with suppress(psutil.Error):
                self._executor.kill()

    def _hang_up(self) -> None:
        self._hung_up = True
        if self._transport and not self._transport.is_closing():
            self._transport.write_eof()

    def _write(self, message: bytes) -> None:
        if self._transport and not self._transport.is_closing() and not self._hung_up:
            self._transport.write(message)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._hung_up:
            self._hang_up()
        self._write(self._greeting)

    def data_received(self, data: bytes) -> None:
        try:
            for number, reply in self._reader.feed(data):
                if isinstance(reply, Ready):
                    # No command has run yet, so the executor is the last of bubblewrap's line.
                    self._executor = psutil.Process([*processes.descendants(self._process.pid)][-1])
                    self._take_listener()
                self._waiting.pop(number).set_result(reply)
        except BadReply, psutil.Error:
            cast(asyncio.Transport, self._transport).abort()

    def _take_listener(self) -> None:
        with self._handover:
            self._handover.setblocking(False)
            _, [descriptor], _, _ = socket.recv_fds(self._handover, 1, 1)
        os.set_inheritable(descriptor, False)
        self._listening = self._loop.create_task(self._bridge.listen(socket.socket(fileno=descriptor)))

    def connection_lost(self, exc: Exception | None) -> None:
        self._handover.close()
        if self._listening:
            self._listening.cancel()
        self._kill_executor()
        self._process.kill()
        self._loop.run_in_executor(None, self._process.wait)
        assert self._process.stderr
        with self._process.stderr as errors:
            os.set_blocking(errors.fileno(), False)
            complaint = (errors.read(2000) or b"").decode(errors="replace").strip()
        self._closed.set()
        for number, reply in self._waiting.items():
            failed_to_start = number == 0 and not self._hung_up
            reply.set_result(
                Refused(f"The sandbox did not start. {complaint}") if failed_to_start else Outcome(self._ending)
            )
        self._waiting.clear()
