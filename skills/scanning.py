"""Lists the skills of a repository, and previews one of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from posixpath import basename, dirname

from django.conf import settings

from retinue.core.github_address import Address, read_address, read_ref
from retinue.core.text import storable
from skills.models import Skill
from skills.source.commit import Commit, Mode, open_remote
from skills.source.discovery import Candidate, Finder
from skills.source.metadata import SKILL_FILE
from teams.access import Actor, Permission

# Of several copies of one skill, the first in one of these folders is suggested.
_USUAL_FOLDERS = ("skills/", ".agents/skills/")


class Status(StrEnum):
    IMPORTABLE = "importable"
    IMPORTED = "imported"
    ALIAS = "alias"
    REFUSED = "refused"


@dataclass(frozen=True, kw_only=True)
class Found:
    path: str
    name: str
    slug: str = ""
    description: str = ""
    status: Status
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    name_taken: bool = False  # by a skill that the team has
    suggested: bool = False  # the best of the copies that share its name


@dataclass(frozen=True, kw_only=True)
class Findings:
    repository: str
    ref: str
    commit: str
    folder: str  # the folder that a pasted link pointed to
    skills: list[Found]


@dataclass(frozen=True)
class Preview:
    content: bytes  # of SKILL.md
    paths: list[str]


def repository_scan(*, actor: Actor, repository: str, ref: str = "") -> Findings:
    actor.require(Permission.EDIT_CATALOG)
    address = read_address(repository, github_url=settings.RETINUE_GITHUB_URL)
    return against_catalog(actor.team_id, find_skills(actor.team_id, address, read_ref(ref)))


def find_skills(
    team_id: int, address: Address, ref: str, *, report: Callable[[str], None] = lambda progress: None
) -> Findings:
    """Every SKILL.md of the commit, grouped by name with the suggested copy first."""
    with open_remote(team_id, address.repository) as remote:
        resolved = remote.resolve(ref, ref_and_path=address.ref_and_path)
        report(f"Listing the files of commit {resolved.commit[:7]}")
        commit = Commit(remote, resolved.commit)
        finder = Finder(commit)
        report(f"Reading {len(finder.paths):,} {SKILL_FILE} files")
        candidates = {each.path: each for each in finder.inspect(finder.paths, whole=False)}
    linked = commit.entries.get(resolved.path)
    return Findings(
        repository=address.repository,
        ref=resolved.ref,
        commit=resolved.commit,
        folder=storable(dirname(resolved.path) if linked and linked.mode != Mode.FOLDER else resolved.path),
        skills=sorted((_describe(each, candidates) for each in candidates.values()), key=_order),
    )


def against_catalog(team_id: int, findings: Findings) -> Findings:
    """Mark what the team has already, and the names that clash with its skills or with each other."""
    catalog = {skill.slug: skill for skill in Skill.objects.of(team_id).only("slug", "repository", "path")}
    imported = {skill.path for skill in catalog.values() if skill.repository.lower() == findings.repository.lower()}
    suggested: dict[str, str] = {}
    skills = []
    for found in findings.skills:
        if found.status != Status.IMPORTABLE:
            skills.append(found)
        elif found.path in imported:
            skills.append(replace(found, status=Status.IMPORTED))
        elif holder := catalog.get(found.slug):
            clash = f"The team already has a skill of this name: {holder.path} in {holder.repository}."
            skills.append(replace(found, name_taken=True, warnings=[clash, *found.warnings]))
        elif suggested.setdefault(found.slug, found.path) != found.path:
            clash = f"Only one skill of this name can be imported, and {suggested[found.slug]} is suggested."
            skills.append(replace(found, warnings=[clash, *found.warnings]))
        else:
            skills.append(replace(found, suggested=True))
    return replace(findings, skills=skills)


def skill_preview(*, actor: Actor, findings: Findings, path: str) -> Preview:
    actor.require(Permission.EDIT_CATALOG)
    with open_remote(actor.team_id, findings.repository) as remote:
        finder = Finder(Commit(remote, findings.commit))
        [candidate] = finder.inspect([finder.original_of(path)], whole=False)
        if candidate.refusal:
            raise candidate.refusal
        [(_, content)] = finder.commit.read([candidate.files[SKILL_FILE].object_id])
    return Preview(content, sorted(candidate.files))


def _describe(candidate: Candidate, candidates: dict[str, Candidate]) -> Found:
    status, reason = Status.IMPORTABLE, None
    if candidate.refusal:
        status, reason = Status.REFUSED, candidate.refusal.detail
    elif candidate.alias_of:
        status, reason = Status.ALIAS, storable(f"It is another path to {candidate.alias_of}.")
    path = storable(candidate.path)
    metadata = candidates[candidate.alias_of or candidate.path].metadata
    if metadata is None:
        return Found(path=path, name=basename(dirname(path)) or path, status=status, reason=reason)
    return Found(
        path=path,
        name=metadata.name,
        slug=metadata.slug,
        description=metadata.description,
        status=status,
        reason=reason,
        warnings=candidate.warnings,
    )


def _order(found: Found) -> tuple[object, ...]:
    elsewhere = [not found.path.startswith(folder) for folder in _USUAL_FOLDERS]
    hidden = "/." in f"/{found.path}" or "node_modules/" in found.path
    depth = found.path.count("/")
    return (not found.slug, found.slug, found.status != Status.IMPORTABLE, elsewhere, hidden, depth, found.path)
