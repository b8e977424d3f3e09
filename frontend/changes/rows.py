"""Turns a file's unified diff into numbered, highlighted rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.lexers import find_lexer_class_for_filename

from frontend.highlighting import highlighted
from runners.checkpoints.models import ReviewComment

_HUNK = re.compile(r"^(@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@[^\n]*)\n((?:[-+ \\][^\n]*\n)*)", re.MULTILINE)
_KINDS = {"+": "added", "-": "removed", " ": "context"}
_LINES_AT_ONCE = 100
# Characters that would hide or reorder code, or that a lexer takes for a line's end.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069\ufeff]")


@dataclass
class Row:
    kind: str  # added, removed, context, or hunk for a line that is not the file's
    html: SafeString
    old: int | None = None
    new: int | None = None
    comments: list[ReviewComment] = field(default_factory=list)


def rows_of(path: str, patch: str, comments: Sequence[ReviewComment] = ()) -> list[Row]:
    name = PurePosixPath(path)
    language = _language(f"file{name.suffix}" if name.suffix else name.name)
    rows = [row for hunk in _HUNK.finditer(patch) for row in _hunk_rows(hunk, language)]
    by_place = {(row.new is None, row.new or row.old): row for row in rows}
    for comment in comments:
        if comment.path == path and (row := by_place.get((comment.removed, comment.line))):
            row.comments.append(comment)
    return rows


def _hunk_rows(hunk: re.Match[str], language: str) -> Iterator[Row]:
    yield Row("hunk", escape(hunk[1]))
    old, new = int(hunk[2]), int(hunk[3])
    lines = hunk[4].split("\n")[:-1]
    for line, html in zip(lines, _coloured([line[1:] for line in lines], language), strict=True):
        if kind := _KINDS.get(line[0]):
            yield Row(kind, html, None if kind == "added" else old, None if kind == "removed" else new)
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            yield Row("hunk", escape(line))


def _coloured(lines: list[str], language: str) -> Iterator[SafeString]:
    for start in range(0, len(lines), _LINES_AT_ONCE):
        batch = (line.removesuffix("\r") for line in lines[start : start + _LINES_AT_ONCE])
        text = "".join(_UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", line) + "\n" for line in batch)
        # Pygments closes every tag at the end of each line.
        yield from map(mark_safe, highlighted(text, language).split("\n")[:-1])


@lru_cache(maxsize=500)
def _language(file_name: str) -> str:
    lexer = find_lexer_class_for_filename(file_name)
    return lexer.aliases[0] if lexer and lexer.aliases else ""
