"""Words an outcome for the model."""

from dataclasses import replace

from retinue.core.text import storable
from runners.loop.untrusted import defused
from runners.sandbox import Ending, Limits, Outcome


def cut_to(outcome: Outcome, most: int) -> Outcome:
    """The outcome as it would have been with room for only so many bytes."""
    data, excess = outcome.output, len(outcome.output) - most
    if excess <= 0:
        return outcome
    return replace(outcome, output=data[: most // 2] + data[most // 2 + excess :], dropped=outcome.dropped + excess)


def output_text(outcome: Outcome) -> str:
    data = outcome.output
    if outcome.dropped:
        middle = len(data) // 2
        gap = f"\n[{outcome.dropped} bytes left out. To see them, send the output to a file and read that.]\n"
        data = data[:middle] + gap.encode() + data[middle:]
    # One U+FFFD for each byte that is not UTF-8, which is how `edit` matches them.
    return storable(data.decode(errors="surrogateescape"))


def quoted(output: str) -> str:
    """For a notice, in which what a command printed must not pass for the platform's words."""
    return f"<output>\n{defused(output.strip(), 'output')}\n</output>"


def explain(outcome: Outcome, limits: Limits, timeout: float) -> str:
    """Say why a command did not succeed."""
    return {
        Ending.RUNNING: f"Still running after {timeout:g} seconds.",
        Ending.EXITED: f"Exit code {outcome.exit_code}.",
        Ending.TIMED_OUT: f"Timed out after {timeout:g} seconds, and was killed with all that it started.",
        Ending.MEMORY: f"Killed: the sandbox passed its {limits.memory_mb} MB of memory. Do less at once.",
        Ending.PROCESSES: f"Killed: the sandbox passed its {limits.processes} processes and threads. Do less at once.",
        Ending.DISK: (
            f"Killed: the workspace passed its {limits.disk_mb} MB of disk, or the server's disk is nearly full. "
            "Delete files that you do not need, in a command of its own."
        ),
        Ending.STOPPED: "The sandbox was stopped before this finished.",
        Ending.LOST: (
            "The sandbox ended unexpectedly, with every process in it, so the outcome is unknown. "
            "Files are kept, and the next call starts a new one."
        ),
    }[outcome.ending]
