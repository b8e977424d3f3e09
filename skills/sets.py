"""Frozen copies of a team's catalog. Sessions read these, never the catalog itself."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

from django.db import transaction
from django.db.models import QuerySet, RestrictedError
from pydantic import TypeAdapter

from retinue.core import prepared
from skills.listing import Listing, build_listing
from skills.models import Skill, SkillSet, SkillSetArchive
from teams.access import lock_team


@dataclass(frozen=True)
class Pin:
    slug: str
    name: str
    description: str
    model_invocable: bool
    repository: str
    path: str
    commit: str
    fingerprint: str
    archive_id: int
    size: int


@dataclass(frozen=True)
class FrozenSkills:
    team_id: int
    digest: str
    pins: dict[str, Pin]  # by slug

    @cached_property
    def offered(self) -> list[Pin]:
        """Those that the model may load without a person calling for them."""
        return [pin for pin in self.pins.values() if pin.model_invocable]

    @cached_property
    def listing(self) -> Listing:
        return build_listing({pin.slug: pin.description for pin in self.offered})


_PINS = TypeAdapter(list[Pin])


def current_set(team_id: int) -> SkillSet | None:
    """The set that a new session gets, with its content unread. None while the team has no skills."""
    return prepared.fetch_one(lambda pk: SkillSet.objects.of(pk).filter(is_current=True).only("digest"), team_id)


@lru_cache(maxsize=64)
def frozen_skills(team_id: int, digest: str) -> FrozenSkills:
    content = SkillSet.objects.of(team_id).values_list("content", flat=True).get(digest=digest)
    return FrozenSkills(team_id, digest, {pin.slug: pin for pin in _PINS.validate_json(content)})


def publish_catalog(team_id: int) -> None:
    """Make the catalog, as it now stands, the current set. The caller holds the team's lock."""
    rows = Skill.objects.of(team_id).values_list(*(field.name for field in fields(Pin)))
    pins = sorted((Pin(*row) for row in rows), key=lambda pin: pin.slug)
    sets = SkillSet.objects.of(team_id)
    previous = current_set(team_id)
    sets.filter(is_current=True).update(is_current=False)
    if pins:
        content = _PINS.dump_json(pins)
        digest = hashlib.sha256(content).hexdigest()
        if not sets.filter(digest=digest).update(is_current=True):
            skill_set = sets.create(team_id=team_id, digest=digest, is_current=True, content=content.decode())
            archive_ids = {pin.archive_id for pin in pins}
            skill_set.archives.bulk_create(
                SkillSetArchive(skill_set=skill_set, archive_id=each) for each in archive_ids
            )
    if previous:
        _delete_unused(sets.filter(pk=previous.pk))


def collect_unused() -> None:
    """Housekeeping: delete past sets that no snapshot names. That frees their archives to be collected."""
    # Unscoped, because housekeeping serves every team.
    for team_id, set_id in list(SkillSet.unscoped.filter(is_current=False).values_list("team_id", "pk")):
        with transaction.atomic():
            lock_team(team_id)
            _delete_unused(SkillSet.objects.of(team_id).filter(pk=set_id))


def _delete_unused(sets: QuerySet[SkillSet]) -> None:
    with suppress(RestrictedError):  # a snapshot names it
        sets.filter(is_current=False).only("pk").delete()
