from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

MB = 1024 * 1024


class SandboxError(Exception):
    """The sandbox could not start, or refused a command. Nothing was run."""


@dataclass(frozen=True)
class Mount:
    """A folder of the host, seen read-only at `target`."""

    source: Path
    target: str


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 4096
    disk_mb: int = 10240
    processes: int = 1024  # threads count too
    min_free_disk_mb: int = 1024


class Ending(StrEnum):
    RUNNING = "running"  # no ending yet: it goes on as a job
    EXITED = "exited"
    TIMED_OUT = "timed_out"
    MEMORY = "memory"
    DISK = "disk"
    PROCESSES = "processes"
    STOPPED = "stopped"  # by the sandbox's owner
    LOST = "lost"  # the executor died, and the command with it


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    exit_code: int | None = None  # 128 plus the signal for a killed command, as in a shell
    # Standard output and error together. Any dropped bytes lay at its midpoint.
    output: bytes = b""
    dropped: int = 0
    # The cap for which something that an earlier command left running was killed, told once.
    killed_in_background: Ending | None = None

    @property
    def succeeded(self) -> bool:
        return self.ending is Ending.EXITED and self.exit_code == 0
