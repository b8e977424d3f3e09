"""Takes out of a text what must not travel beyond the place where it was written."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, cast

from django.apps import apps
from django.db.models import QuerySet, Value

from retinue.core import prepared
from retinue.core.encryption import HoldsSecret, Unreadable
from teams.scoping import TeamOwned

REMOVED = "[secret]"
SHORTEST_SECRET = 8

_PRIVATE_TAG = re.compile(r"<(/?)\s*private\s*>", re.IGNORECASE)
_LONG_WORD = re.compile(rf"\S{{{SHORTEST_SECRET},}}")


def without_private(text: str) -> str:
    """Remove <private>…</private>, nested ones included. One that is never closed runs to the end."""
    before, *rest = _PRIVATE_TAG.split(text)
    kept, depth = [before], 0
    for closes, after in zip(rest[::2], rest[1::2], strict=True):
        depth = max(depth - 1, 0) if closes else depth + 1
        if not depth:
            kept.append(after)
    return "".join(kept)


def scrubbed(text: str, *, team_id: int) -> str:
    """The text without its private parts, and without any secret that the team has stored."""
    text = without_private(text)
    if _LONG_WORD.search(text):
        for secret in sorted(stored_secrets(team_id), key=len, reverse=True):
            text = text.replace(secret, REMOVED)
    return text


def stored_secrets(team_id: int) -> Iterator[str]:
    holders = _secret_holders()
    for (position,) in prepared.fetch(_holders_in_use, team_id):
        for row in holders[position].objects.of(team_id):
            with suppress(Unreadable):
                value = row.unseal()
                with suppress(ValueError):
                    value = json.loads(value, parse_int=str, parse_float=str)
                yield from _words(value, row.secret_keys)


@cache
def _secret_holders() -> list[Any]:
    return [model for model in apps.get_models() if issubclass(model, TeamOwned) and issubclass(model, HoldsSecret)]


def _holders_in_use(team_id: int) -> QuerySet[Any, tuple[int]]:
    """Every new session's title comes through here, and a team has rows in few of these tables."""
    first, *others = (
        model.objects.of(team_id).order_by().values_list(Value(position))
        for position, model in enumerate(_secret_holders())
    )
    return cast("QuerySet[Any, tuple[int]]", first.union(*others))


def _words(value: object, only: tuple[str, ...]) -> Iterator[str]:
    """A sealed value is one secret or JSON with several, and a header holds its own after a word such as Bearer."""
    if isinstance(value, str) and not only:
        yield from _LONG_WORD.findall(value)
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _words(inner, () if key in only else only)
