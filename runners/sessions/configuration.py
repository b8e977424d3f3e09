"""The schema of a snapshot. It holds no secret and no permission: those are looked up at each use."""

from typing import Any, Literal

from agents.providers.choice import ModelChoice
from retinue.core.schema import Frozen


class EnabledExtension(Frozen):
    name: str
    settings: dict[str, Any] = {}


class Configuration(Frozen):
    version: Literal[1] = 1
    model: ModelChoice
    extensions: tuple[EnabledExtension, ...]
    skill_set: str | None = None  # its digest, for `skills.sets.frozen_skills`
    subagent_set: str = ""  # its digest, for `subagents.sets.offers`
