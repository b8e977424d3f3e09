"""Shared by the sandbox's tests. It needs no pytest, so that a plain user's process can import it."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

from retinue.core.ids import new_id
from retinue.core.interrupt import Interrupt
from runners.sandbox import Limits
from runners.workspaces.pool import WorkspacePool


def sh(sandbox, command, **options):
    defaults = {"call_id": new_id(), "timeout": 20, "interrupt": Interrupt(), "max_output": 10_000}
    return sandbox.run(["bash", "-c", command], **defaults | options)


def bare_session(sandbox, model="scripted"):
    """Enough of a session for the tools that only use its sandbox."""
    configuration = SimpleNamespace(extensions=())
    return SimpleNamespace(
        sandbox=sandbox,
        interrupt=Interrupt(),
        model=SimpleNamespace(name=model),
        configuration=configuration,
        tool_names=(),
    )


def is_running(sandbox, command_line):
    return sh(
        sandbox, f"cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -q '{command_line[:-1]}[{command_line[-1]}] '"
    ).succeeded


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)


@contextmanager
def open_pool(data, *, toolchains=(), sandboxes_per_team=8, **limits):
    pool = WorkspacePool(
        data / "workspaces",
        limits=Limits(**{"min_free_disk_mb": 1} | limits),
        toolchains=toolchains,
        hidden=[data],
        sandboxes_per_team=sandboxes_per_team,
    )
    closed = threading.Event()

    def renew():
        while not closed.wait(2):
            pool.renew()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield pool
    finally:
        closed.set()
        pool.close()


@contextmanager
def open_sandbox(data, **limits):
    with open_pool(data, **limits) as pool, pool.use(team_id=1, workspace_id="one") as sandbox:
        yield sandbox
