"""The product under test is every process beneath this one."""

import ctypes
from collections.abc import Callable
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A process whose parent has gone would otherwise leave the tree, and take its CPU time along."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def cpu_seconds() -> float:
    # User and system time, of the process and of the children that it has waited for.
    return _total(lambda process: sum(process.cpu_times()[:4]))


def memory_mib() -> float:
    """Proportional set size, which counts a page that processes share only once."""
    return _total(lambda process: process.memory_full_info().pss) / 2**20


def end_all() -> None:
    while remaining := psutil.Process().children(recursive=True):
        for process in remaining:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(remaining, timeout=1)


def _total(measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += measure(process)
    return total
