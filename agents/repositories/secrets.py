"""The secrets that Retinue keeps for a team, so that none of them is ever published."""

import json
from collections.abc import Iterator
from contextlib import suppress

from django.apps import apps

from retinue.core.encryption import HoldsSecret, Unreadable
from teams.scoping import TeamOwned

# Anything shorter is a placeholder, such as the key of a local model, or a label beside a token.
MIN_LENGTH = 12


def stored_secrets(team_id: int) -> set[str]:
    found: set[str] = set()
    for model in apps.get_models():
        if issubclass(model, HoldsSecret) and issubclass(model, TeamOwned):
            for row in model.objects.of(team_id):
                with suppress(Unreadable):
                    found.update(_words(_opened(row.unseal())))
    return {word for word in found if len(word) >= MIN_LENGTH and not word.startswith(("http://", "https://"))}


def _opened(secret: str) -> object:
    """A sign-in is sealed as one JSON document that holds several tokens."""
    with suppress(ValueError):
        if isinstance(document := json.loads(secret), dict | list):
            return document
    return secret


def _words(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.split()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
