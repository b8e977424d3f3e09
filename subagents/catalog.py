"""What admins and keys can do to a team's subagents. Every write holds the team's lock, which keeps the count and
the names right."""

from collections.abc import Mapping
from hashlib import sha256

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from retinue.core.errors import Conflict, NotFound
from subagents import sets
from subagents.built_ins import BUILT_INS
from subagents.definition import FIELDS, INHERIT, MAX_CUSTOM, Definition, cleaned, folded, known_model
from subagents.models import Override, Subagent
from teams import audit
from teams.access import Actor, Permission, lock_as


def sees_instructions(actor: Actor) -> bool:
    return actor.is_admin or actor.can(Permission.EDIT_CATALOG)


def subagent_list(*, actor: Actor) -> QuerySet[Subagent]:
    actor.require(Permission.VIEW_CATALOG)
    return Subagent.objects.of(actor.team_id)


def subagent_get(*, actor: Actor, subagent_id: str) -> Subagent:
    try:
        return subagent_list(actor=actor).get(pk=subagent_id)
    except Subagent.DoesNotExist:
        raise NotFound from None


@transaction.atomic
def subagent_create(*, actor: Actor, name: str, description: str, instructions: str, model: str = INHERIT) -> Subagent:
    lock_as(actor, Permission.EDIT_CATALOG)
    subagent = Subagent(team_id=actor.team_id)
    wanted = {"name": name, "description": description, "instructions": instructions, "model": model}
    changes = _changes(actor.team_id, subagent, wanted, owner=subagent.pk)
    if Subagent.objects.of(actor.team_id).count() >= MAX_CUSTOM:
        raise Conflict("subagent_limit", f"A team can have {MAX_CUSTOM} custom subagents. Delete one first.")
    _save(subagent, changes)
    _note_change(actor, "subagent.created", subagent.name)
    return subagent


@transaction.atomic
def subagent_update(*, actor: Actor, subagent_id: str, fields: Mapping[str, str], version: str = "") -> Subagent:
    lock_as(actor, Permission.EDIT_CATALOG)
    subagent = subagent_get(actor=actor, subagent_id=subagent_id)
    _require_version(subagent, version)
    if changes := _changes(actor.team_id, subagent, fields, owner=subagent.pk):
        subagent.updated_at = timezone.now()
        _save(subagent, changes)
        _note_change(actor, "subagent.changed", subagent.name, fields=list(changes))
    return subagent


@transaction.atomic
def subagent_delete(*, actor: Actor, subagent_id: str) -> None:
    lock_as(actor, Permission.EDIT_CATALOG)
    subagent = subagent_get(actor=actor, subagent_id=subagent_id)
    subagent.delete()
    _note_change(actor, "subagent.deleted", subagent.name)


def built_in_list(*, actor: Actor) -> dict[str, Definition]:
    actor.require(Permission.VIEW_AGENT)
    return sets.built_ins_of(actor.team_id)


def built_in_get(*, actor: Actor, key: str) -> Definition:
    try:
        return built_in_list(actor=actor)[key]
    except KeyError:
        raise NotFound from None


@transaction.atomic
def built_in_update(*, actor: Actor, key: str, fields: Mapping[str, str], version: str = "") -> None:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    current = built_in_get(actor=actor, key=key)
    _require_version(current, version)
    if changes := _changes(actor.team_id, current, fields, owner=key):
        default = vars(BUILT_INS[key])
        overridden = {field: value for field, value in (vars(current) | changes).items() if value != default[field]}
        Override.objects.of(actor.team_id).filter(built_in=key).delete()
        if overridden:
            Override(team_id=actor.team_id, built_in=key, fields=overridden).save()
        _note_change(actor, "subagent.overridden", key, fields=list(changes))


@transaction.atomic
def built_in_reset(*, actor: Actor, key: str) -> None:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    if built_in_get(actor=actor, key=key) != BUILT_INS[key]:
        Override.objects.of(actor.team_id).filter(built_in=key).delete()
        _note_change(actor, "subagent.reset", key)


def version_of(subagent: Subagent | Definition) -> str:
    """A form sends back the one that it showed, so that it never replaces what its author has not seen."""
    return sha256(repr([getattr(subagent, field) for field in FIELDS]).encode()).hexdigest()


def _require_version(subagent: Subagent | Definition, version: str) -> None:
    if version not in ("", version_of(subagent)):
        raise Conflict("changed", "Nothing was saved, because someone changed this subagent meanwhile.")


def _changes(team_id: int, current: Subagent | Definition, wanted: Mapping[str, str], *, owner: str) -> dict[str, str]:
    """The wanted fields, cleaned, that differ from the current ones. `owner` is its id, or its key as a built-in."""
    values = {field: cleaned(field, value) for field, value in wanted.items()}
    # A model that has since been withdrawn must not stand in the way of other changes.
    if values.get("model", current.model) != current.model:
        values["model"] = known_model(team_id, values["model"])
    changes = {field: value for field, value in values.items() if value != getattr(current, field)}
    if "name" in changes:
        _require_free(team_id, changes["name"], owner)
    return changes


def _require_free(team_id: int, name: str, owner: str) -> None:
    taken = [
        *Subagent.objects.of(team_id).values_list("pk", "name"),
        *((key, definition.name) for key, definition in sets.built_ins_of(team_id).items()),
    ]
    for holder, held in taken:
        if holder != owner and folded(held) == folded(name):
            raise Conflict("name_taken", f"There is already a subagent named “{held}”.", attr="name")
    # A renamed built-in keeps its first name too, so that a reset can never collide.
    if folded(name) in BUILT_INS.keys() - {owner}:
        raise Conflict("name_taken", f"The name “{folded(name)}” is kept for a built-in subagent.", attr="name")


def _save(subagent: Subagent, changes: Mapping[str, str]) -> None:
    vars(subagent).update(changes)
    subagent.name_digest = sha256(folded(subagent.name).encode()).hexdigest()
    subagent.save()


def _note_change(actor: Actor, action: str, target: str, **details: object) -> None:
    sets.outdate(actor.team_id)
    audit.record(actor=actor, action=action, target=target, details=details)
