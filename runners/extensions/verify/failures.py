"""Tells one failure from another. Whether a check failed at all is decided by its exit code alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

_NAMES_A_FAILURE = re.compile(
    r"\b(?:FAIL|FAILED|ERROR|not ok|panicked|[Ee]rror|\w{1,60}(?:Error|Exception))\b|[✖✕✗●]|^E  |^\s*\d+\) "
    r"|^\S{1,200}\.\w+:\d+:(?:\d+:)? "
)
# Totals and lists of passes change with every test that is added.
_NAMES_NONE = re.compile(r"\b\d+ (?:passed|failed|errors?)\b|\((?:failures|errors)=|\bPASSED\b|^\s*(?:ok|✔|✓) |\bok$")
_VARIES = re.compile(
    r"\x1b\[[\d;]*m|0x[\da-f]+|(?<=:)\d+|(?<=line )\d+|(?<=not ok )\d+|\(\d+(?:,\d+)?\)|^\s*\d+\)|\[ *\d+%\]"
    r"|\b\d[\d.]* ?m?s\b|/tmp/[\w./-]+|\b\d{4}-\d\d-\d\d[\w:.-]*|\b\d\d(?=:\d\d:)"
)


def marks_of(output: str) -> list[str]:
    """The lines that name what failed, without what differs between two runs. Failing any, all lines."""
    lines = [line[:500] for line in output.splitlines() if line.strip()]
    named = [line for line in lines if _NAMES_A_FAILURE.search(line) and not _NAMES_NONE.search(line)]
    return [" ".join(_VARIES.sub("", line).split()) for line in named or lines]


def adds_to(marks: Sequence[str], earlier: Sequence[str]) -> list[str]:
    return list(Counter(marks) - Counter(earlier))


def mentions(output: str, paths: Iterable[str]) -> bool:
    """Whether it speaks of one of the files, as test_cart does of cart.py."""
    words = set(re.findall(r"[^\W_]{3,}", output.casefold()))
    names = (set(re.findall(r"[^\W_]+", PurePosixPath(path).stem.casefold())) for path in paths)
    return any(name and name <= words for name in names)


def returns(marks: Sequence[str], earlier: Sequence[str]) -> bool:
    """Whether a failure is an earlier one again. Fewer failures than before is progress."""
    return marks == earlier or (len(marks) >= len(earlier) and not set(marks).isdisjoint(earlier))
