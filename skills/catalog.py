"""Reading a team's skills, importing them and removing them."""

from collections.abc import Iterable, Sequence

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from retinue.core.batching import batches_by_size
from retinue.core.errors import Conflict, Invalid, NotFound, Unprocessable
from retinue.core.git import MIB
from retinue.core.github import COMMIT_ID
from retinue.core.github_address import read_address, read_ref
from retinue.core.text import storable
from skills import limits
from skills.archive import Archive
from skills.listing import build_listing
from skills.models import Skill
from skills.sets import publish_catalog
from skills.source.commit import Commit, is_safe_path, open_remote
from skills.source.discovery import Candidate, Finder
from teams import audit
from teams.access import Actor, Permission, lock_as
from teams.files import file_read, files_store

_STORED_AT_ONCE = 16 * MIB


def skill_list(*, actor: Actor) -> QuerySet[Skill]:
    actor.require(Permission.VIEW_CATALOG)
    return Skill.objects.of(actor.team_id)


def skill_get(*, actor: Actor, skill_id: str) -> Skill:
    skill = skill_list(actor=actor).filter(pk=skill_id).first()
    if skill is None:
        raise NotFound
    return skill


def archive_of(skill: Skill) -> Archive:
    return Archive(file_read(team_id=skill.team_id, file_id=skill.archive_id))


def listing_warning(*, actor: Actor) -> str | None:
    descriptions = skill_list(actor=actor).filter(model_invocable=True).values_list("slug", "description")
    return build_listing(dict(sorted(descriptions))).warning


def skills_import(*, actor: Actor, repository: str, ref: str = "", commit: str, paths: Sequence[str]) -> list[Skill]:
    """Import every path at `commit`, or none. An alias stands for its target."""
    actor.require(Permission.EDIT_CATALOG)
    address = read_address(repository, github_url=settings.RETINUE_GITHUB_URL)
    ref, commit = read_ref(ref), read_commit(commit)
    if not paths:
        raise Invalid("Choose at least one skill.", attr="paths")
    for path in paths:
        if not is_safe_path(path):
            raise Invalid(f"“{storable(path[:200])}” is not a path inside the repository.", attr="paths")

    with open_remote(actor.team_id, address.repository) as remote:
        resolved = remote.resolve(ref, ref_and_path=address.ref_and_path)
        finder = Finder(Commit(remote, commit))
        candidates = finder.inspect(dict.fromkeys(map(finder.original_of, paths)), whole=True)
        skills = []
        for candidate in candidates:
            if refusal := candidate.refusal:
                raise Unprocessable(refusal.code, f"{candidate.path}: {refusal.detail}", attr="paths")
            skills.append(Skill(team_id=actor.team_id, repository=address.repository, ref=resolved.ref))
            pin(skills[-1], candidate, finder)
        check_catalog_takes(actor.team_id, skills)  # before anything is stored
        for skill, archive_id in zip(skills, _store(actor.team_id, finder.archives(candidates)), strict=True):
            skill.archive_id = archive_id

    with transaction.atomic():
        actor = lock_as(actor, Permission.EDIT_CATALOG)
        check_catalog_takes(actor.team_id, skills)
        Skill.objects.of(actor.team_id).bulk_create(skills)
        publish_catalog(actor.team_id)
        details = {"commit": commit, "skills": [skill.slug for skill in skills]}
        audit.record(actor=actor, action="skill.imported", target=address.repository, details=details)
    return skills


@transaction.atomic
def skills_remove(*, actor: Actor, skill_ids: Sequence[str]) -> None:
    """Take skills out of new sessions. Those that have started keep them."""
    actor = lock_as(actor, Permission.EDIT_CATALOG)
    skills = skill_list(actor=actor).filter(pk__in=skill_ids)
    slugs = sorted(skills.values_list("slug", flat=True))
    if not slugs:
        raise NotFound
    skills.delete()
    publish_catalog(actor.team_id)
    target = slugs[0] if len(slugs) == 1 else f"{len(slugs):,} skills"
    audit.record(actor=actor, action="skill.removed", target=target, details={"skills": slugs})


def read_commit(text: str) -> str:
    if not COMMIT_ID.fullmatch(text.strip()):
        raise Invalid("Give the commit's full id, 40 hexadecimal digits, as the scan returned it.", attr="commit")
    return text.strip().lower()


def pin(skill: Skill, candidate: Candidate, finder: Finder) -> None:
    """Describe `skill` as the finder's commit has it. Its archive is the caller's to store."""
    assert candidate.metadata
    if COMMIT_ID.fullmatch(skill.ref):
        skill.ref = finder.commit.id
    skill.commit = finder.commit.id
    skill.path = candidate.path
    skill.slug = candidate.metadata.slug
    skill.name = candidate.metadata.name
    skill.description = candidate.metadata.description
    skill.model_invocable = candidate.metadata.model_invocable
    skill.warnings = candidate.warnings
    skill.fingerprint = candidate.fingerprint
    skill.size = finder.size_of(candidate)
    skill.updated_at = timezone.now()


def check_catalog_takes(team_id: int, skills: Sequence[Skill]) -> None:
    """Refuse new or changed skills that would clash with others or overfill the catalog."""
    changing = {skill.pk for skill in skills}
    stored = Skill.objects.of(team_id).only("slug", "repository", "path", "size")
    others = [skill for skill in stored if skill.pk not in changing]
    by_source = {(skill.repository.lower(), skill.path): skill for skill in others}
    by_slug = {skill.slug: skill for skill in others}
    for skill in skills:
        if same := by_source.get((skill.repository.lower(), skill.path)):
            raise Conflict("name_taken", f"{skill.path} is already imported, as {same.slug}. Refresh it instead.")
        first = by_slug.setdefault(skill.slug, skill)
        if first is not skill:
            way_out = "Choose one of the two." if first.pk in changing else "Remove that skill first."
            taken_by = f"{first.path} in {first.repository}"
            raise Conflict("name_taken", f"{skill.path} is named {skill.slug}, and so is {taken_by}. {way_out}")
    if len(by_slug) > limits.SKILLS_IN_CATALOG or sum(each.size for each in by_slug.values()) > limits.BYTES_IN_CATALOG:
        most = f"{limits.SKILLS_IN_CATALOG:,} skills and {limits.in_mib(limits.BYTES_IN_CATALOG)}"
        raise Unprocessable("too_large", f"A team can have up to {most}. Remove some skills first.")


def _store(team_id: int, archives: Iterable[bytes]) -> list[int]:
    """Store in batches, to bound memory. If the import then fails, the files are collected as unused."""
    batches = batches_by_size(archives, len, about=_STORED_AT_ONCE)
    return [file.pk for batch in batches for file in files_store(team_id=team_id, contents=batch)]
