"""Finds skills and subagents by what people call them."""

import unicodedata
from collections.abc import Sequence

from retinue.cli.bootstrap import fail
from retinue.cli.connection import with_client
from retinue.cli.output import Row
from retinue.client.terminal import safe_line


def listed(kind: str) -> list[Row]:
    return [*with_client(lambda client: client.rows(f"/{kind}s", limit=1000))]


def matching(rows: Sequence[Row], name: str, *keys: str) -> list[Row]:
    """The rows that have the name under the first key where any does."""
    for key in keys:
        if found := [row for row in rows if key in row and _folded(row[key]) == _folded(name)]:
            return found
    return []


def named(kind: str, name: str) -> Row:
    matches = matching(listed(kind), name, "id", "slug", "name")
    if not matches:
        fail(f"The team has no {kind} “{safe_line(name)}”. See `retinue {kind}s list`.")
    return matches[0]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
