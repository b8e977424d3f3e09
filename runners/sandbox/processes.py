"""The host's view of a sandbox's processes, which no command can falsify."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)


def descendants(pid: int) -> dict[int, int]:
    """The thread count of a process and of each one beneath it, parents first.

    psutil would read the entry of every process on the host to answer this.
    """
    threads: dict[int, int] = {}
    pending = [pid]
    while pending:
        pid = pending.pop()
        with suppress(OSError):
            tasks = os.listdir(f"/proc/{pid}/task")  # noqa: PTH208
            threads[pid] = len(tasks)
            for task in tasks:
                pending += map(int, _read(f"{pid}/task/{task}/children").split())
    return threads


def use_more_memory_than(pids: Iterable[int], limit: int) -> bool:
    resident = {pid: _sum(_RESIDENT, f"{pid}/status") for pid in pids}
    if sum(resident.values()) <= limit:
        return False
    # That counts a page once for each fork that shares it. The exact figure is slow, and not always readable.
    return sum(_sum(_PROPORTIONAL, f"{pid}/smaps_rollup") or rough for pid, rough in resident.items()) > limit


def _sum(kilobytes: re.Pattern[bytes], file: str) -> int:
    return 1024 * sum(map(int, kilobytes.findall(_read(file))))


def _read(file: str) -> bytes:
    try:
        with open(f"/proc/{file}", "rb", buffering=0) as entry:  # noqa: PTH123
            return entry.readall()
    except OSError:
        return b""
