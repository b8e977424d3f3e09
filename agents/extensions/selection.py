"""What state each installed extension is in for a team."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ValidationError

from agents.extensions import registry
from agents.extensions.manifest import Circumstances, Manifest
from agents.extensions.models import ExtensionChoice
from retinue.core import prepared

logger = logging.getLogger(__name__)


class State(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"
    REQUIRED = "required"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Standing:
    manifest: Manifest
    state: State
    needs: tuple[str, ...]  # everything that it requires, directly or through another
    settings: BaseModel | None  # None where the stored ones are not valid
    problem: str = ""  # why it is unavailable, and the fix

    @property
    def is_on(self) -> bool:
        return self.state in (State.ENABLED, State.REQUIRED)

    @property
    def is_switchable(self) -> bool:
        return self.state in (State.ENABLED, State.DISABLED)


def enabled(team_id: int, lacking: dict[str, str]) -> dict[str, dict[str, Any]]:
    """The extensions that a new session of the team gets, required ones first, each with its settings."""
    on = sorted(standings(team_id, lacking).values(), key=lambda each: not each.manifest.required)
    return {each.manifest.name: each.settings.model_dump(mode="json") for each in on if each.is_on and each.settings}


def standings(team_id: int, lacking: dict[str, str]) -> dict[str, Standing]:
    """`lacking` is what no runner can do."""
    choices = {choice.name: choice for choice in prepared.fetch(lambda pk: ExtensionChoice.objects.of(pk), team_id)}
    return resolve(registry.installed(), choices, Circumstances(team_id, lacking))


def resolve(
    manifests: Mapping[str, Manifest], choices: Mapping[str, ExtensionChoice], circumstances: Circumstances
) -> dict[str, Standing]:
    """Whatever was stored, and whatever has been installed since, all that an active extension needs is active."""
    alone = {
        name: _by_itself(manifest, _needs(manifest, manifests), choices.get(name), circumstances)
        for name, manifest in manifests.items()
    }
    found = dict(alone)
    for name, each in alone.items():
        lost = next((need for need in each.needs if need not in alone or alone[need].problem), None)
        if lost and not each.problem:
            found[name] = replace(each, state=State.UNAVAILABLE, problem=_without(lost, alone))
    for each in list(found.values()):
        if each.state == State.REQUIRED:
            found |= {need: replace(found[need], state=State.REQUIRED) for need in each.needs}
    return {
        name: replace(each, state=State.DISABLED)
        if each.state == State.ENABLED and not all(found[need].is_on for need in each.needs)
        else each
        for name, each in found.items()
    }


def _needs(manifest: Manifest, manifests: Mapping[str, Manifest]) -> tuple[str, ...]:
    needs = list(dict.fromkeys(manifest.requires))
    for name in needs:  # grows as it is read
        if name in manifests:
            needs += [each for each in dict.fromkeys(manifests[name].requires) if each not in needs]
    return tuple(needs)


def _by_itself(
    manifest: Manifest, needs: tuple[str, ...], choice: ExtensionChoice | None, circumstances: Circumstances
) -> Standing:
    settings = None
    try:
        settings = _settings(manifest, choice.settings if choice else {})
        problem = manifest.unavailable(Circumstances(circumstances.team_id, circumstances.lacking, settings))
    except ValidationError:
        problem = "Its settings are incomplete or no longer valid. An admin can correct them."
    except Exception:
        logger.exception("The extension %s failed its availability check.", manifest.name)
        problem = "Its availability check failed. The operator can find the cause in the server's log."
    if manifest.name in needs:
        problem = f"It requires itself, through {', '.join(manifest.requires)}. Its author must break the cycle."
    if problem:
        return Standing(manifest, State.UNAVAILABLE, needs, settings, problem)
    if manifest.required:
        return Standing(manifest, State.REQUIRED, needs, settings)
    wanted = manifest.enabled_by_default if choice is None or choice.enabled is None else choice.enabled
    return Standing(manifest, State.ENABLED if wanted else State.DISABLED, needs, settings)


def _settings(manifest: Manifest, stored: Mapping[str, Any]) -> BaseModel:
    """No session should run without a required extension, so there a default stands in for a value that went bad."""
    try:
        return manifest.settings.model_validate(stored)
    except ValidationError as invalid:
        if not manifest.required:
            raise
        at_fault = {field for error in invalid.errors() for field in error["loc"][:1] or stored}
        return manifest.settings.model_validate({field: stored[field] for field in stored.keys() - at_fault})


def _without(need: str, found: Mapping[str, Standing]) -> str:
    if need in found:
        return f"It needs {need}, which is unavailable: {found[need].problem}"
    return f"It needs {need}, which is missing or cannot be loaded. The operator can install it and restart Retinue."
