"""Holds one sandbox to its limits. The host measures; the executor is asked to end the job at fault."""

from pathlib import Path
from time import monotonic

from runners.sandbox import Ending, Limits, Sandbox, processes
from runners.sandbox.values import MB
from runners.workspaces import disk

# After this many looks in a row at a sandbox over a cap, all of it is ended.
_PATIENCE = 8
_DISK_PATIENCE = 4
_RECOUNT_SECONDS = 60
# Only an executor that has been tampered with starts anything in an empty sandbox.
_EMPTY_LOOK_SECONDS = 5
# Growth that a full workspace is forgiven, such as a server's log lines.
_DISK_SLACK = MB


class ProcessCaps:
    """Memory and process count."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._empty_after = 0  # commands
        self._looked_at = monotonic()
        self._busy_looks = 0
        self._strikes = 0

    @property
    def activity(self) -> int:
        """A number that changes whenever something may have run."""
        return self._busy_looks + self._sandbox.commands_started

    def enforce(self) -> None:
        sandbox = self._sandbox
        ended = sandbox.commands_ended
        was_empty = sandbox.commands_started == self._empty_after
        if was_empty and monotonic() - self._looked_at < _EMPTY_LOOK_SECONDS:
            return
        self._looked_at = monotonic()
        connection = sandbox.connection
        threads = connection.threads_by_process() if connection else {}
        is_empty = len(threads) <= 1 and ended == sandbox.commands_started
        self._empty_after = ended if is_empty else -1
        self._busy_looks += not (was_empty and is_empty)
        if sum(threads.values()) > sandbox.limits.processes:
            ending, cap = Ending.PROCESSES, sandbox.limits.processes
        elif processes.use_more_memory_than(threads, sandbox.limits.memory_mb * MB):
            ending, cap = Ending.MEMORY, sandbox.limits.memory_mb * 1024  # in kilobytes, as /proc counts
        else:
            self._strikes = 0
            return
        assert connection
        self._strikes += 1
        if self._strikes >= _PATIENCE:
            connection.kill(ending)
        else:
            # If the job at fault has ended meanwhile, no other is to be killed in its place.
            connection.send("shed", ending.value, cap * 3 // 4)


class DiskCap:
    """Counting a folder is slow, so that is done only when the whole disk has grown enough to put it over its cap."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder = folder
        self._cap = limits.disk_mb * MB
        self._reserve = limits.min_free_disk_mb * MB
        self._used = 0
        self._growth = 0  # of the whole disk, since the last count
        self._counted_at = float("-inf") if folder.exists() else monotonic()
        self._activity = 0
        self._over = False
        self._strikes = 0

    def is_full(self) -> bool:
        if self._over:
            # The last command may have made room.
            self._used = min(self._used, disk.used_bytes(self._folder))
            self._over = self._used >= self._cap
        return self._over or disk.free_bytes(self._folder) < self._reserve

    def enforce(self, sandbox: Sandbox, *, activity: int, free: int, growth: int) -> None:
        if activity == self._activity:
            return
        self._activity = activity
        self._growth += growth
        ceiling = self._used + _DISK_SLACK if free < self._reserve else max(self._cap, self._used + _DISK_SLACK)
        # Space freed elsewhere on the disk can hide growth, hence the count by the clock as well.
        if self._used + self._growth <= ceiling and monotonic() - self._counted_at < _RECOUNT_SECONDS:
            return
        is_first_count = self._counted_at == float("-inf")
        self._used, self._growth, self._counted_at = disk.used_bytes(self._folder), 0, monotonic()
        self._over = self._used >= self._cap
        connection = sandbox.connection
        if self._used <= ceiling or is_first_count or connection is None:
            self._strikes = 0
            return
        self._strikes += 1
        if self._strikes >= _DISK_PATIENCE:
            self._strikes = 0
            connection.kill(Ending.DISK)
        else:
            connection.send("shed", Ending.DISK.value, max(_DISK_SLACK, (self._used - ceiling) // 8))
