"""Changing which extensions a team uses, and their settings."""

from collections.abc import Mapping, Set
from hashlib import sha256
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import ValidationError as SettingsError
from pydantic_core import to_json

from agents.extensions import registry
from agents.extensions.manifest import Manifest
from agents.extensions.models import ExtensionChoice
from agents.extensions.selection import Standing, standings
from retinue.core.errors import Conflict, Invalid, NotFound, Unprocessable
from teams import audit
from teams.access import Actor, Permission, lock_as


class DependencyOff(Unprocessable):
    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        sentences = (f"{name} needs {need}, which would be off." for name, need in pairs)
        super().__init__("dependency_off", " ".join(sentences))
        # Switching either set, as a whole, makes the selection valid.
        self.dependents = sorted({name for name, _ in pairs})
        self.dependencies = sorted({need for _, need in pairs})


def switched_on(found: Mapping[str, Standing]) -> set[str]:
    return {name for name, each in found.items() if each.is_switchable and each.is_on}


def check_selection(found: Mapping[str, Standing], chosen: Set[str]) -> None:
    for name in sorted(chosen):
        if name not in found:
            raise Invalid(f"No extension named {name} is installed.")
        if found[name].problem:
            raise Invalid(f"{name} is unavailable. {found[name].problem}")
    unmet = [
        (name, need)
        for name in sorted(chosen)
        for need in found[name].needs
        if found[need].is_switchable and need not in chosen
    ]
    if unmet:
        raise DependencyOff(unmet)


@transaction.atomic
def selection_save(*, actor: Actor, chosen: Set[str], seen: Set[str], lacking: dict[str, str]) -> None:
    """Switch on exactly `chosen`. `seen` is what `switched_on` gave when the admin looked."""
    lock_as(actor, Permission.CONFIGURE_AGENT)
    found = standings(actor.team_id, lacking)
    current = switched_on(found)
    if current != seen:
        news = ", ".join(f"{name} is now {'on' if name in current else 'off'}" for name in sorted(current ^ seen))
        raise Conflict("changed", f"Nothing was saved, because the extensions changed meanwhile: {news}.")
    check_selection(found, chosen)
    choices = {choice.name: choice for choice in ExtensionChoice.objects.of(actor.team_id)}
    for name, each in found.items():
        choice = choices.get(name) or ExtensionChoice(team_id=actor.team_id, name=name)
        wanted = each.manifest.enabled_by_default if choice.enabled is None else choice.enabled
        if each.is_switchable and wanted != (name in chosen):
            choice.enabled = name in chosen
            choice.save()
    if chosen != current:
        details = {"enabled": sorted(set(chosen) - current), "disabled": sorted(current - set(chosen))}
        audit.record(actor=actor, action="extensions.switched", target="extensions", details=details)


def manifest_get(name: str) -> Manifest:
    if name not in registry.installed():
        raise NotFound
    return registry.installed()[name]


def settings_stored(team_id: int, name: str) -> dict[str, Any]:
    """The values that differ from the defaults. A running session reads its snapshot instead."""
    return _choice(team_id, name).settings  # type: ignore[no-any-return]


def settings_version(stored: Mapping[str, Any]) -> str:
    return sha256(to_json(sorted(stored.items()))).hexdigest()


@transaction.atomic
def settings_save(*, actor: Actor, name: str, values: Mapping[str, Any], version: str | None = None) -> None:
    """Change the given settings and keep the rest. A form passes the `settings_version` that it showed."""
    lock_as(actor, Permission.CONFIGURE_AGENT)
    model = manifest_get(name).settings
    choice = _choice(actor.team_id, name)
    before = choice.settings
    if version not in (None, settings_version(before)):
        raise Conflict("changed", "Nothing was saved, because someone changed these settings meanwhile.")
    kept = {field: value for field, value in before.items() if field in model.model_fields}
    try:
        choice.settings = model.model_validate(kept | dict(values)).model_dump(mode="json", exclude_defaults=True)
    except SettingsError as invalid:
        faults = {str((each["loc"] or ["__all__"])[0]): each["msg"] for each in invalid.errors()}
        raise ValidationError({field: text.removeprefix("Value error, ") for field, text in faults.items()}) from None
    after = choice.settings
    if changed := sorted(field for field in before | after if before.get(field, ...) != after.get(field, ...)):
        choice.save()
        audit.record(actor=actor, action="extension.configured", target=name, details={"fields": changed})


def _choice(team_id: int, name: str) -> ExtensionChoice:
    return ExtensionChoice.objects.of(team_id).filter(name=name).first() or ExtensionChoice(team_id=team_id, name=name)
