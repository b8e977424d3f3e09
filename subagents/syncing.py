"""Makes a team's custom subagents match a set of Markdown files, all or none."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from django.db import transaction

from retinue.core.errors import Conflict, Invalid
from subagents import catalog
from subagents.definition import FIELDS, MAX_CUSTOM, cleaned, folded
from subagents.pasting import read_agent_file
from teams.access import Actor, Permission, lock_as


@dataclass(frozen=True)
class Step:
    action: Literal["create", "update", "delete"]
    name: str
    file: str = ""
    changed: tuple[str, ...] = ()  # the fields that an update changes


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    warnings: list[str]
    fingerprint: str


@transaction.atomic
def subagents_sync(
    *, actor: Actor, files: Sequence[Mapping[str, str]], dry_run: bool = False, fingerprint: str = ""
) -> Plan:
    """Each file has a `path` and a `text`. With a dry run's `fingerprint`, it does exactly that plan or nothing."""
    lock_as(actor, Permission.EDIT_CATALOG)
    wanted, warnings = _read(actor.team_id, files)
    current = {folded(each.name): each for each in catalog.subagent_list(actor=actor).order_by("created_at", "pk")}
    state = sha256(repr((wanted, [(each.pk, each.updated_at) for each in current.values()])).encode()).hexdigest()
    if fingerprint and fingerprint != state:
        raise Conflict("changed_meanwhile", "The subagents have changed since the plan was made. Sync again.")

    steps = []
    # Deleting comes first, to make room under the limit.
    for subagent in (each for key, each in current.items() if key not in wanted):
        steps.append(Step("delete", subagent.name))
        catalog.subagent_delete(actor=actor, subagent_id=subagent.pk)
    for key, (path, fields) in wanted.items():
        with _naming(path):
            if key not in current:
                steps.append(Step("create", fields["name"], path))
                catalog.subagent_create(actor=actor, **fields)
            elif changed := tuple(field for field in FIELDS if fields[field] != getattr(current[key], field)):
                steps.append(Step("update", fields["name"], path, changed))
                catalog.subagent_update(actor=actor, subagent_id=current[key].pk, fields=fields)
    # A dry run does the work too, so that it meets every refusal that the real one would.
    transaction.set_rollback(dry_run)
    return Plan(steps, warnings, state)


def _read(team_id: int, files: Sequence[Mapping[str, str]]) -> tuple[dict[str, tuple[str, dict[str, str]]], list[str]]:
    """Each file's path and fields by its folded name, and what to warn of."""
    if len(files) > MAX_CUSTOM:
        raise Conflict("subagent_limit", f"A team can have {MAX_CUSTOM} custom subagents, and these are {len(files)}.")
    wanted: dict[str, tuple[str, dict[str, str]]] = {}
    warnings = []
    for file in files:
        with _naming(path := file["path"]):
            pasted = read_agent_file(team_id, file["text"])
            fields = {field: cleaned(field, value) for field, value in pasted.fields.items()}
            if (key := folded(fields["name"])) in wanted:
                raise Invalid(f"{wanted[key][0]} has the name “{fields['name']}” too.")
        wanted[key] = (path, fields)
        warnings += [f"{path}: {note}" for note in pasted.notes]
    return wanted, warnings


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except Invalid as refusal:
        raise Invalid(f"{path}: {refusal.detail}") from None
    except Conflict as refusal:
        raise Conflict(refusal.code, f"{path}: {refusal.detail}") from None
