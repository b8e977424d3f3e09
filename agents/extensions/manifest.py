"""What an extension package declares. A manifest imports cheaply, so that the dashboard can list it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pydantic import BaseModel


class Role(StrEnum):
    ROOT = "root"
    CHILD = "child"


@dataclass(frozen=True)
class Circumstances:
    """What an availability check may go by. It runs as each session starts, so it should need no query."""

    team_id: int
    # What no live runner can do, such as "sandbox", each with its fix.
    lacking: dict[str, str]
    settings: Any = None  # the team's, as an instance of the manifest's `settings`


class NoSettings(BaseModel):
    pass


@dataclass(frozen=True, kw_only=True)
class Manifest:
    name: str
    description: str
    version: str
    runtime: str  # the dotted path of an `Extension` subclass
    tools: tuple[str, ...] = ()
    commands: dict[str, str] = field(default_factory=dict)  # what a person can send as /name, with what it does
    requires: tuple[str, ...] = ()
    roles: frozenset[Role] = frozenset(Role)
    required: bool = False
    enabled_by_default: bool = True
    # Set by each team in a generated form, and frozen in snapshots, so never a secret.
    settings: type[BaseModel] = NoSettings
    settings_page: str = ""  # the URL name of a page of its own, reversed with the team's slug
    # Returns why the extension cannot run and how to fix that, or None if it can.
    unavailable: Callable[[Circumstances], str | None] = lambda circumstances: None
