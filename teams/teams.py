"""Creating and naming teams, and the operator's say over who may."""

from django.db import IntegrityError, transaction
from django.db.models import Count, QuerySet
from django.utils.text import slugify

from retinue.core.errors import Conflict, Forbidden, Invalid
from retinue.core.ids import new_id
from teams import audit
from teams.access import Actor, Permission, actor_for_command, lock_as, require_operator
from teams.models import SLUG_LENGTH, Installation, Membership, Role, Team, User
from teams.validation import clean_name, validate

RETENTION_DAYS = (7, 30, 90, 180, 365)
_SUFFIX_LENGTH = 4


def anyone_creates_teams() -> bool:
    return Installation.objects.filter(anyone_creates_teams=True).exists()


def may_create_teams(user: User) -> bool:
    return user.is_operator or anyone_creates_teams()


def require_team_creator(user: User) -> None:
    if not may_create_teams(user):
        raise Forbidden("Only the operator can create teams here.")


@transaction.atomic
def team_create(*, user: User, name: str, slug: str = "") -> Team:
    """Create a team that `user` owns. Without a slug, a free one is made from the name."""
    require_team_creator(user)
    team = _save_new(name=name, slug=slug or _free_slug(name), by_operator=user.is_operator)
    Membership(team=team, user=user, role=Role.OWNER).save()
    audit.record(actor=Actor(team=team, user=user, role=Role.OWNER), action="team.created", target=team.name)
    return team


@transaction.atomic
def team_create_by_command(*, slug: str, name: str = "") -> Team:
    """Create a team with no members yet."""
    team = _save_new(name=name or slug, slug=slug, by_operator=True)
    audit.record(actor=actor_for_command(team), action="team.created", target=team.name)
    return team


def team_named(slug: str) -> Team:
    """For commands, whose user may learn which teams exist."""
    team = Team.objects.filter(slug=_clean_slug(slug)).first()
    if team is None:
        raise Invalid(f"There is no team {slug!r}. Create it with `retinue team create`.", attr="slug")
    return team


@transaction.atomic
def team_rename(*, actor: Actor, name: str) -> None:
    team = lock_as(actor, Permission.MANAGE_TEAM).team
    previous, team.name = team.name, clean_name(name)
    validate(team)
    if team.name != previous:
        team.save(update_fields=["name"])
        audit.record(actor=actor, action="team.renamed", target=team.name, details={"was": previous})


@transaction.atomic
def team_retention_set(*, actor: Actor, days: int | None) -> None:
    team = lock_as(actor, Permission.OWN_TEAM).team
    if days not in (None, *RETENTION_DAYS):
        raise Invalid(f"Choose one of {RETENTION_DAYS} days.", attr="days")
    if days != team.retention_days:
        team.retention_days = days
        team.save(update_fields=["retention_days"])
        audit.record(actor=actor, action="retention.changed", target=f"{days} days" if days else "Keep for ever")


def team_list_all(*, user: User) -> QuerySet[Team]:
    """Every team's name and size. The operator gets no further into a team than its members let them."""
    require_operator(user)
    return Team.objects.filter(deleted_at=None).annotate(member_count=Count("membership")).order_by("slug")


@transaction.atomic
def team_creation_set(*, user: User, anyone: bool) -> None:
    require_operator(user)
    installation = lock_installation()
    if installation.anyone_creates_teams == anyone:
        return
    installation.anyone_creates_teams = anyone
    installation.save()
    action = "team_creation.opened" if anyone else "team_creation.closed"
    audit.record_in_each_team(user=user, action=action, target="This installation")


def lock_installation() -> Installation:
    return Installation.objects.select_for_update().get_or_create(pk=1)[0]


def _clean_slug(slug: str) -> str:
    return clean_name(slug).lower()


def _free_slug(name: str) -> str:
    slug = slugify(name)[: SLUG_LENGTH - _SUFFIX_LENGTH - 1].strip("-") or "team"
    return f"{slug}-{new_id()[:_SUFFIX_LENGTH]}" if Team.objects.filter(slug=slug).exists() else slug


def _save_new(*, name: str, slug: str, by_operator: bool) -> Team:
    team = Team(slug=_clean_slug(slug), name=clean_name(name), created_by_operator=by_operator)
    validate(team)
    try:
        team.save()
    except IntegrityError:
        raise Conflict("slug_taken", f"There is already a team '{team.slug}'. Choose another.", attr="slug") from None
    return team
