"""The team's list of repositories."""

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from agents.extensions.services import settings_version
from agents.repositories.connection import team_token
from agents.repositories.models import Repository
from agents.repositories.variables import read_variables, write_variables
from retinue.core.database import release_connection
from retinue.core.errors import Conflict, Invalid, NotFound
from retinue.core.git import MIB, scratch_repository
from retinue.core.github import ANSWER_SECONDS, Remote
from retinue.core.github_address import read_address
from retinue.core.text import storable
from teams import audit
from teams.access import Actor, Permission, lock_as

MAX_REPOSITORIES = 1000
MAX_SETTING_LENGTH = 30_000


def repository_list(*, actor: Actor) -> QuerySet[Repository]:
    actor.require(Permission.VIEW_AGENT)
    return Repository.objects.of(actor.team_id).order_by("name")


def repository_get(*, actor: Actor, repository_id: str) -> Repository:
    try:
        return repository_list(actor=actor).get(pk=repository_id)
    except Repository.DoesNotExist:
        raise NotFound from None


def repository_add(*, actor: Actor, repository: str) -> Repository:
    actor.require(Permission.CONFIGURE_AGENT)
    name = read_address(repository, github_url=settings.RETINUE_GITHUB_URL).repository.lower()
    token = team_token(actor.team_id)
    release_connection()
    with scratch_repository(seconds=ANSWER_SECONDS, max_disk=MIB) as git:
        Remote(git, name, token).require_readable()
    with transaction.atomic():
        lock_as(actor, Permission.CONFIGURE_AGENT)
        listed = Repository.objects.of(actor.team_id)
        if listed.filter(name=name).exists():
            raise Conflict("name_taken", f"{name} is already listed.", attr="repository")
        if listed.count() >= MAX_REPOSITORIES:
            raise Conflict("repository_limit", f"This team has {MAX_REPOSITORIES:,} repositories. Remove one first.")
        added = Repository(team_id=actor.team_id, name=name)
        added.save()
        audit.record(actor=actor, action="repository.added", target=name)
    return added


def settings_as_text(repository: Repository) -> dict[str, str]:
    """`variables` has one NAME=value on each line, and `checks` one command."""
    return {
        "setup_script": repository.setup_script,
        "variables": write_variables(repository.variables),
        "checks": "\n".join(repository.checks),
    }


@transaction.atomic
def repository_configure(
    *,
    actor: Actor,
    repository_id: str,
    setup_script: str = "",
    variables: str = "",
    checks: str = "",
    version: str | None = None,
) -> None:
    """Takes what `settings_as_text` gives. A form passes the `settings_version` of what it showed."""
    lock_as(actor, Permission.CONFIGURE_AGENT)
    repository = repository_get(actor=actor, repository_id=repository_id)
    if version not in (None, settings_version(settings_as_text(repository))):
        raise Conflict("changed", "Nothing was saved, because someone changed these settings meanwhile.")
    repository.setup_script = _tidy(setup_script, attr="setup_script")
    repository.variables = read_variables(_tidy(variables, attr="variables"))
    repository.checks = [line.strip() for line in _tidy(checks, attr="checks").split("\n") if line.strip()]
    repository.save()
    audit.record(actor=actor, action="repository.configured", target=repository.name)


@transaction.atomic
def repository_remove(*, actor: Actor, repository_id: str) -> None:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    repository = repository_get(actor=actor, repository_id=repository_id)
    repository.delete()
    audit.record(actor=actor, action="repository.removed", target=repository.name)


def _tidy(text: str, *, attr: str) -> str:
    if len(text) > MAX_SETTING_LENGTH:
        raise Invalid(f"This is over {MAX_SETTING_LENGTH:,} characters long.", attr=attr)
    return storable(text).replace("\r\n", "\n").lstrip("\ufeff").strip()
