"""Moves a skill's pin to a newer commit, and finds the skills that have one."""

from copy import copy
from dataclasses import dataclass
from posixpath import dirname

from django.db import transaction

from retinue.core.errors import Conflict, Unprocessable
from skills.archive import Archive
from skills.catalog import archive_of, check_catalog_takes, pin, read_commit, skill_get, skill_list
from skills.changes import Change, changes_between
from skills.models import Skill
from skills.sets import publish_catalog
from skills.source.commit import Commit, open_remote
from skills.source.discovery import Candidate, Finder
from teams import audit
from teams.access import Actor, Permission, lock_as
from teams.files import files_store


@dataclass(frozen=True)
class Refresh:
    skill: Skill  # as the catalog has it afterwards
    commit: str
    changes: list[Change]
    warnings: list[str]  # of the version at `commit`

    @property
    def changed(self) -> bool:
        return bool(self.changes)


@dataclass(frozen=True)
class Update:
    """A skill whose folder differs at the head of its ref."""

    skill: Skill
    problem: str | None  # why it cannot be refreshed


def skill_refresh(*, actor: Actor, skill_id: str, commit: str | None = None, dry_run: bool = False) -> Refresh:
    """Pin `commit`, or else the latest of the skill's ref. Any refusal leaves the old pin."""
    actor.require(Permission.EDIT_CATALOG)
    skill = skill_get(actor=actor, skill_id=skill_id)
    wanted = commit and read_commit(commit)
    with open_remote(actor.team_id, skill.repository) as remote:
        wanted = wanted or remote.resolve(skill.ref).commit
        if wanted == skill.commit:
            return Refresh(skill, wanted, [], skill.warnings)
        finder = Finder(Commit(remote, wanted))
        [candidate] = finder.inspect([_present_path(skill, finder)], whole=True)
        if problem := _problem(skill, candidate, finder):
            raise Unprocessable(problem.code, f"{problem.detail} The skill stays at {skill.commit[:7]}.")
        [archive] = finder.archives([candidate])
    refreshed = copy(skill)
    pin(refreshed, candidate, finder)
    check_catalog_takes(actor.team_id, [refreshed])
    changes = changes_between(archive_of(skill), Archive(archive))
    if dry_run:
        return Refresh(skill, wanted, changes, refreshed.warnings)

    with transaction.atomic():
        actor = lock_as(actor, Permission.EDIT_CATALOG)
        if skill_get(actor=actor, skill_id=skill_id).commit not in (skill.commit, wanted):
            raise Conflict("changed_meanwhile", "Someone else has just refreshed this skill. Refresh it again.")
        check_catalog_takes(actor.team_id, [refreshed])
        [refreshed.archive] = files_store(team_id=actor.team_id, contents=[archive])
        refreshed.save()
        publish_catalog(actor.team_id)
        details = {"from": skill.commit, "to": wanted}
        audit.record(actor=actor, action="skill.refreshed", target=refreshed.slug, details=details)
    return Refresh(refreshed, wanted, changes, refreshed.warnings)


def updates_check(*, actor: Actor, repository: str, ref: str) -> list[Update]:
    """Check all the skills of one source, with one scan of it."""
    actor.require(Permission.EDIT_CATALOG)
    skills = list(skill_list(actor=actor).filter(repository=repository, ref=ref).order_by("slug"))
    if not skills:
        return []
    with open_remote(actor.team_id, repository) as remote:
        latest = remote.resolve(ref).commit
        behind = [skill for skill in skills if skill.commit != latest]
        if not behind:
            return []
        finder = Finder(Commit(remote, latest))
        candidates = finder.inspect([_present_path(skill, finder) for skill in behind], whole=False)
    updates = []
    for skill, candidate in zip(behind, candidates, strict=True):
        problem = _problem(skill, candidate, finder)
        if problem or candidate.fingerprint != skill.fingerprint:
            updates.append(Update(skill, problem.detail if problem else None))
    return updates


def _present_path(skill: Skill, finder: Finder) -> str:
    """A skill is its folder, so it has not moved if only the case of its file's name has changed."""
    return finder.by_folder.get(dirname(skill.path), skill.path)


def _problem(skill: Skill, candidate: Candidate, finder: Finder) -> Unprocessable | None:
    where = f"{skill.repository} at {finder.commit.id[:7]}"
    if candidate.alias_of:
        detail = f"{skill.path} has moved to {candidate.alias_of} in {where}. Remove it and import it from there."
        return Unprocessable("skill_not_found", detail)
    if not candidate.refusal:
        return None
    if candidate.refusal.code == "skill_not_found":
        return Unprocessable("skill_not_found", f"{skill.path} is gone from {where}. If it moved, import it again.")
    return Unprocessable(candidate.refusal.code, f"{skill.path} in {where} cannot be used. {candidate.refusal.detail}")
