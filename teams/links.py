"""One-time links: what set-up, invitations and password resets share."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from retinue.core.addresses import public_url
from retinue.core.errors import NotFound
from teams import audit
from teams.access import Actor, Permission, lock_as
from teams.models import Link, Role, Team, User
from teams.tokens import new_token, token_hash

LIFETIMES = {
    Link.Kind.SETUP: timedelta(days=1),
    Link.Kind.INVITATION: timedelta(days=7),
    Link.Kind.RESET: timedelta(days=1),
}


def link_issue(
    *, kind: Link.Kind, team: Team | None = None, email: str = "", role: str = "", maker: User | None = None
) -> str:
    """Store a link's hash, and return its address. The caller has checked that the maker may."""
    token = new_token("rtn_link_")
    Link.objects.create(
        kind=kind,
        token_hash=token_hash(token),
        team=team,
        email=email,
        role=role,
        created_by=maker,
        expires_at=timezone.now() + LIFETIMES[kind],
    )
    return f"{public_url()}/link/{token}"


@transaction.atomic
def setup_link_create() -> str | None:
    """The link that creates the operator, replacing any earlier one. None once there is an operator."""
    Link.objects.filter(kind=Link.Kind.SETUP).delete()
    return None if operator_exists() else link_issue(kind=Link.Kind.SETUP)


def link_find(token: str) -> Link:
    """A link that can be used now. A used, revoked, expired or made-up one is not found."""
    return _usable(token_hash=token_hash(token))


def link_get(link_id: str) -> Link:
    """As `link_find`, for a browser that has shown the token before."""
    return _usable(pk=link_id)


def _usable(**lookup: str) -> Link:
    link = _unexpired().filter(**lookup).first()
    if link is None or not _stands(link):
        raise NotFound
    return link


def link_spend(link: Link, kind: Link.Kind) -> None:
    """Use a link up, in the transaction that does its work and under that work's locks. Only one caller succeeds."""
    deleted, _ = _unexpired().filter(pk=link.pk, kind=kind).delete()
    if not deleted or not _stands(link):
        raise NotFound


def link_list(*, actor: Actor) -> list[Link]:
    actor.require(Permission.MANAGE_TEAM)
    return list(_unexpired().filter(team=actor.team).order_by("-created_at"))


@transaction.atomic
def link_revoke(*, actor: Actor, link_id: str) -> Link:
    lock_as(actor, Permission.MANAGE_TEAM)
    link = actor.team.links.filter(pk=link_id).first()
    if link is None:
        raise NotFound
    link.delete()
    audit.record(actor=actor, action=f"{link.kind}.revoked", target=link.email)
    return link


def links_drop_void(*, team: Team, user: User) -> None:
    """After a person's role changes, delete the links by or for them that no longer stand, so none can revive."""
    for link in team.links.filter(Q(created_by=user) | Q(email=user.email)).select_related("created_by"):
        if not _stands(link):
            link.delete()


def links_collect() -> None:
    """Housekeeping: delete expired links."""
    Link.objects.filter(expires_at__lte=timezone.now()).delete()


def may_reset(*, maker: User, user: User, team_id: int | None) -> bool:
    """A reset hands over a whole account, so its maker must already hold all that the account reaches."""
    theirs = dict(user.memberships.values_list("team_id", "role"))
    return (
        maker != user
        and not user.is_operator
        and team_id in theirs
        and all(_may_grant(maker, team, role) for team, role in theirs.items())
    )


def _stands(link: Link) -> bool:
    """Whether the link's maker could still make it."""
    if link.kind == Link.Kind.SETUP:
        return not operator_exists()
    if link.created_by is None:
        return True
    if link.kind == Link.Kind.INVITATION:
        return _may_grant(link.created_by, link.team_id, link.role)
    user = User.objects.filter(email=link.email).first()
    return user is not None and may_reset(maker=link.created_by, user=user, team_id=link.team_id)


def _may_grant(maker: User, team_id: int | None, role: str) -> bool:
    enough = [held for held in Role if held.covers(Role.ADMIN) and held.covers(role)]
    return maker.memberships.filter(team=team_id, role__in=enough).exists()


def _unexpired() -> QuerySet[Link]:
    return Link.objects.filter(expires_at__gt=timezone.now()).select_related("team", "created_by")


def operator_exists() -> bool:
    return User.objects.filter(is_operator=True).exists()
