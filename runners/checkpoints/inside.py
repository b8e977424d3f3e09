"""Calls script.py inside a sandbox."""

import marshal

from retinue.core.database import release_connection
from retinue.core.ids import new_id
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable
from runners.checkpoints import limits
from runners.sandbox import Ending, Outcome, Sandbox
from runners.sandbox.layout import PYTHON
from runners.sandbox.protocol import compiled

_CALL = """
import marshal, sys
code, function, arguments = marshal.loads(sys.stdin.buffer.read())
exec(code, scope := {})
try:
    sys.stdout.buffer.write(scope[function](**arguments))
except (scope["Failed"], OSError) as error:
    sys.exit(str(error))
"""
_MAX_OUTPUT = limits.BUNDLE_BYTES + limits.PATCH_BYTES + 8 * limits.DIFF_BYTES


class WorkspaceFault(Exception):
    """A workspace could not be made or saved. The message says why, to a person."""


def call(sandbox: Sandbox, interrupt: Interrupt, function: str, **arguments: object) -> bytes:
    release_connection()
    outcome = sandbox.run(
        [*PYTHON, "-c", _CALL],
        call_id=new_id(),
        stdin=marshal.dumps((compiled("runners.checkpoints", "script"), function, arguments)),
        timeout=limits.CHECKPOINT_SECONDS,
        interrupt=interrupt,
        max_output=_MAX_OUTPUT,
    )
    if outcome.succeeded:
        return outcome.output
    complaint = storable(outcome.output[-1000:].decode(errors="replace")).strip()
    raise WorkspaceFault(complaint if outcome.exit_code == 1 else f"Git {how_it_ended(outcome, sandbox)}.")


def how_it_ended(outcome: Outcome, sandbox: Sandbox) -> str:
    return {
        Ending.EXITED: f"exited with code {outcome.exit_code}",
        Ending.TIMED_OUT: "ran out of time",
        Ending.MEMORY: f"passed the sandbox's {sandbox.limits.memory_mb:,} MB of memory",
        Ending.PROCESSES: f"passed the sandbox's {sandbox.limits.processes:,} processes",
        Ending.DISK: f"passed the workspace's {sandbox.limits.disk_mb:,} MB of disk, or the server's disk is full",
    }.get(outcome.ending, "was stopped with its sandbox")
