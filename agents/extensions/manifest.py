"""What an extension package declares. A manifest imports cheaply, so that the dashboard can list it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel


class Role(StrEnum):
    ROOT = "root"
    CHILD = "child"


@dataclass(frozen=True)
class Circumstances:
    """What an availability check may go by."""

    team_id: int
    # What no live runner can do, such as "sandbox", each with its fix.
    lacking: dict[str, str]


class NoSettings(BaseModel):
    pass


@dataclass(frozen=True, kw_only=True)
class Manifest:
    name: str
    description: str
    version: str
    runtime: str  # the dotted path of an `Extension` subclass
    tools: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    roles: frozenset[Role] = frozenset(Role)
    required: bool = False
    enabled_by_default: bool = True
    settings: type[BaseModel] = NoSettings
    # Returns why the extension cannot run and how to fix that, or None if it can.
    unavailable: Callable[[Circumstances], str | None] = lambda circumstances: None
