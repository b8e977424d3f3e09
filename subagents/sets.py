"""Frozen copies of a team's catalog. Sessions read these, never the catalog itself."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256

from django.db import transaction
from django.db.models import QuerySet, RestrictedError

from retinue.core import prepared
from subagents.built_ins import BUILT_INS, EDITION
from subagents.definition import FIELDS, Definition
from subagents.models import FrozenSubagent, Override, Subagent, SubagentSet
from teams.access import lock_team


@dataclass(frozen=True)
class Offer:
    """What an agent that delegates needs to know of a subagent."""

    name: str
    description: str
    model: str
    read_only: bool


def built_ins_of(team_id: int) -> dict[str, Definition]:
    """The built-ins with the team's overrides applied."""
    overrides = dict(Override.objects.of(team_id).values_list("built_in", "fields"))
    return {key: replace(default, **overrides.get(key, {})) for key, default in BUILT_INS.items()}


def current_set(team_id: int) -> SubagentSet:
    """The set that a new session gets: one query, unless the catalog has changed. The caller holds the team's lock."""
    current = prepared.fetch_one(
        lambda pk, edition: SubagentSet.objects.of(pk).filter(current_with=edition), team_id, EDITION
    )
    return current or _publish(team_id)


def outdate(team_id: int) -> None:
    """Call with each change to the catalog. The copy is left to the next session, so a run of changes makes one."""
    SubagentSet.objects.of(team_id).exclude(current_with="").update(current_with="")


def _publish(team_id: int) -> SubagentSet:
    custom = Subagent.objects.of(team_id).order_by("created_at", "pk").values(*FIELDS)
    members = [vars(each) for each in (*built_ins_of(team_id).values(), *(Definition(**row) for row in custom))]
    outdate(team_id)
    subagent_set, created = SubagentSet.objects.of(team_id).update_or_create(
        team_id=team_id, digest=sha256(json.dumps(members).encode()).hexdigest(), defaults={"current_with": EDITION}
    )
    if created:
        subagent_set.members.bulk_create(FrozenSubagent(subagent_set=subagent_set, **each) for each in members)
    return subagent_set


@lru_cache(maxsize=64)
def offers(team_id: int, digest: str) -> tuple[Offer, ...]:
    rows = _members(team_id, digest).order_by("pk").values_list("name", "description", "model", "read_only")
    return tuple(Offer(*row) for row in rows)


def instructions_of(team_id: int, digest: str, name: str) -> str:
    return _members(team_id, digest).values_list("instructions", flat=True).get(name=name)


def _members(team_id: int, digest: str) -> QuerySet[FrozenSubagent]:
    return FrozenSubagent.objects.filter(subagent_set__team_id=team_id, subagent_set__digest=digest)


def collect_unused() -> None:
    """Housekeeping: delete past sets that no snapshot names."""
    # Unscoped, because housekeeping serves every team.
    for team_id, set_id in list(SubagentSet.unscoped.filter(current_with="").values_list("team_id", "pk")):
        with transaction.atomic(), suppress(RestrictedError):
            lock_team(team_id)
            SubagentSet.objects.of(team_id).filter(pk=set_id, current_with="").delete()
