"""The messages between a sandbox's owner and its executor.

A request is a length and a marshalled `(operation, *arguments)`, handled by the executor's `on_<operation>`.
A reply is a kind, a job's number, a length and a payload. Jobs are numbered and any may be in flight,
so a new operation on a job is one more method there and, if it answers, one more kind here.

Commands run as the executor's user and could take it over, so replies are never unmarshalled or trusted.
"""

import marshal
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from types import CodeType

from runners.sandbox.executor import ENDED, READY, REFUSED
from runners.sandbox.values import Ending, Outcome

HEADER = struct.Struct("!BII")
_STATUS = re.compile(rb"(%b) (\d{1,3}) (\d{1,18})(?: (memory|disk|processes))?\n" % "|".join(Ending).encode())
_ROOM_FOR_STATUS = 512


class BadReply(Exception):
    pass


@dataclass(frozen=True)
class Ready:
    pass


@dataclass(frozen=True)
class Refused:
    reason: str


Reply = Ready | Refused | Outcome


@cache
def compiled(package: str, module: str) -> CodeType:
    """A module's code, to send into sandboxes. Compiling it here, once, spares each of them the time and memory."""
    return compile(files(package).joinpath(f"{module}.py").read_bytes(), module, "exec", optimize=2)


def request(operation: str, *arguments: object) -> bytes:
    body = marshal.dumps((operation, *arguments))  # type: ignore[arg-type]
    return len(body).to_bytes(4) + body


class ReplyReader:
    """Accepts one bounded reply for each job that it was told to expect. Job 0 is the executor's start."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._max_output = {0: 0}

    def expect(self, job: int, max_output: int) -> None:
        self._max_output[job] = max_output

    def feed(self, data: bytes) -> Iterator[tuple[int, Reply]]:
        self._buffer += data
        while len(self._buffer) >= HEADER.size:
            kind, job, size = HEADER.unpack_from(self._buffer)
            if job not in self._max_output or size > self._max_output[job] + _ROOM_FOR_STATUS:
                raise BadReply
            end = HEADER.size + size
            if len(self._buffer) < end:
                return
            payload = bytes(self._buffer[HEADER.size : end])
            del self._buffer[:end]
            yield job, _parse(kind, job, payload, self._max_output.pop(job))


def _parse(kind: int, job: int, payload: bytes, max_output: int) -> Reply:
    if job == 0:
        if kind == READY:
            return Ready()
    elif kind == REFUSED:
        return Refused(payload.decode(errors="replace"))
    elif kind == ENDED and (status := _STATUS.match(payload)) and len(payload) - status.end() <= max_output:
        background = Ending(status[4].decode()) if status[4] else None
        return Outcome(Ending(status[1].decode()), int(status[2]), payload[status.end() :], int(status[3]), background)
    raise BadReply
