"""Shrinks a log. Only lines of a known, harmless form are folded, so whatever is unfamiliar stays."""

import re
from collections.abc import Iterator
from itertools import groupby

LONGEST_ROUTINE_LINE = 500
SHORTEST_RUN = 3

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z])")
_METER = re.compile(r"\d%|\d/\d|\d ?[kKMG]i?B\b")
# A pass in TAP, with the lines before and after it that say no more.
_TAP_PASS = re.compile(
    r"^(?: *# Subtest: .*\n)?( *ok \d+ .*\n) +---\n(?: +(?:duration_ms|type): .*\n)+ +\.\.\.\n", re.MULTILINE
)
_ROUTINE = {
    "passing tests": r"""
        \S+::.*\ PASSED(?:\ +\[\ *\d+%\])? | (?:\[gw\d+\]\ \[\ *\d+%\]\ )?PASSED\ \S+::.* | (?:\S+\ )?\.+\ +\[\ *\d+%\]
      | test.*\ \.\.\.\ ok | \ *[✔✓√]\ .* | \ *ok\ \d+\ [^#]* | \ ?PASS\ .* | \ *---\ PASS:\ .*
      | ===\ (?:RUN|PAUSE|CONT)\ .* | ok\ *\t.* | \?\ *\t.*\[no\ test\ files\]""",
    "progress": r"""
        \ +(?:Compiling|Checking|Downloading|Downloaded|Fresh|Adding)\ \S+\ v\d.*
      | (?:remote:\ )?(?:\w+ing\ (?:objects|deltas|files)|Total)\b[:\ ]+\d.* | go:\ downloading\ .*
      | npm\ (?:silly|verbose\ (?!stack)|timing|http\ fetch\ GET\ [23]|http\ cache).* | Progress:\ resolved\ .*
      | \ *(?:Collecting|Downloading|Using\ cached|Requirement\ already\ satisfied:)\ .* | \ +━+\ .*
      | \[(?:\ *\d+%|\d+/\d+)\]\ (?:Building|Linking|Built)\ .* | (?:\[INFO\]\ )?Download(?:ing|ed)\ from\ .*""",
    "changed files": r"\ (?:create|delete)\ mode\ \d+\ .* | \ \S+\ +\|\ +\d+\ [+-]*",
    "Node.js's own frames": r"\ +(?:at\ )?(?:[\w.<>\ ]+\ \()?node:[\w/]+:\d+:\d+\)?",
}
_KINDS = [(name, re.compile(pattern, re.VERBOSE)) for name, pattern in _ROUTINE.items()]
_ALARMING = re.compile(r"\b(?:FAIL|FAILED|ERROR)\b")
# What a failure printed can look like anything, so nothing is folded between these two.
_DETAILS_BEGIN = re.compile(r"=+ (?:FAILURES|ERRORS) =+|failures:|(?:FAIL|ERROR): .*|  ● .*|  \d+ failing")
_DETAILS_END = re.compile(r"=+ (?:short test summary info|test session starts) =+|test result: .*|Ran \d+ .*| ?PASS .*")


def trimmed(text: str) -> str:
    plain = "\n".join(_as_left_on_screen(line) for line in _ESCAPES.sub("", text).split("\n"))
    shown: list[str] = []
    for kind, run in groupby(_classified(_TAP_PASS.sub(r"\1", plain).split("\n")), key=lambda each: each[0]):
        lines = [line for _, line in run]
        if kind and len(lines) >= SHORTEST_RUN:
            shown.append(f"[{len(lines):,} lines of {kind}]")
        else:
            shown += _without_repeats(lines)
    return "\n".join(shown)


def _as_left_on_screen(line: str) -> str:
    """A meter redraws its line. Anything else that was overwritten may have been a message."""
    *earlier, last = line.rstrip("\r").split("\r")
    return "\n".join([*(each for each in earlier if each.strip() and not _is_meter(each)), last]).rstrip()


def _is_meter(text: str) -> bool:
    return bool(_METER.search(text)) and not re.search("error|fail|fatal", text, re.IGNORECASE)


def _classified(lines: list[str]) -> Iterator[tuple[str, str]]:
    in_details = False
    for line in lines:
        in_details = not _DETAILS_END.fullmatch(line) if in_details else bool(_DETAILS_BEGIN.fullmatch(line))
        if in_details or len(line) > LONGEST_ROUTINE_LINE or _ALARMING.search(line):
            yield "", line
        else:
            yield next((name for name, form in _KINDS if form.fullmatch(line)), ""), line


def _without_repeats(lines: list[str]) -> Iterator[str]:
    for line, same in groupby(lines):
        count = len(list(same))
        if count < SHORTEST_RUN:
            yield from [line] * count
        else:
            yield f"{line}\n[and {count - 1:,} more of that line]" if line else ""
