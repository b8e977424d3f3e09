"""Roles, leaving and removal. Each change holds the team's lock, so two cannot both take the last owner away."""

from django.db import transaction
from django.db.models import QuerySet

from retinue.core.errors import Conflict, Forbidden, Invalid, NotFound
from teams import audit
from teams.access import Actor, Permission, announce_access_change, lock_as
from teams.links import links_drop_void
from teams.models import Membership, Role
from teams.signals import member_removed


def member_list(*, actor: Actor) -> QuerySet[Membership]:
    actor.require(Permission.VIEW_TEAM)
    return Membership.objects.of(actor.team_id).select_related("user").order_by("user__email")


def membership_to_manage(*, actor: Actor, membership_id: str) -> Membership:
    actor.require(Permission.MANAGE_TEAM)
    membership = member_list(actor=actor).filter(pk=membership_id).first()
    if membership is None:
        raise NotFound
    if not actor.covers(membership.role):
        raise Forbidden("Only an owner can manage an owner.")
    return membership


def is_last_owner(*, actor: Actor) -> bool:
    return actor.role == Role.OWNER and _owner_count(actor.team_id) == 1


def grantable_role(actor: Actor, role: str) -> Role:
    if role not in Role.values:
        raise Invalid(f"The roles are {', '.join(Role.values)}.", attr="role")
    if not actor.covers(role):
        raise Forbidden("Only an owner can make someone an owner.")
    return Role(role)


@transaction.atomic
def member_set_role(*, actor: Actor, membership_id: str, role: str) -> Membership:
    actor = lock_as(actor, Permission.MANAGE_TEAM)
    membership = membership_to_manage(actor=actor, membership_id=membership_id)
    previous, role = membership.role, grantable_role(actor, role)
    if role == previous:
        return membership
    _keep_an_owner(membership)
    membership.role = role
    membership.save(update_fields=["role"])
    links_drop_void(team=actor.team, user=membership.user)
    audit.record(
        actor=actor, action="member.role_changed", target=membership.user.email, details={"was": previous, "now": role}
    )
    announce_access_change(actor.team_id)
    return membership


@transaction.atomic
def member_remove(*, actor: Actor, membership_id: str) -> Membership:
    """The keys they made belong to the team and keep working; `keys_left_behind` lists them."""
    actor = lock_as(actor, Permission.MANAGE_TEAM)
    membership = membership_to_manage(actor=actor, membership_id=membership_id)
    _end(actor, membership, action="member.removed")
    return membership


@transaction.atomic
def member_leave(*, actor: Actor) -> None:
    actor = lock_as(actor, Permission.VIEW_TEAM)
    _end(actor, member_list(actor=actor).get(user=actor.user), action="member.left")


def _end(actor: Actor, membership: Membership, *, action: str) -> None:
    _keep_an_owner(membership)
    membership.delete()
    links_drop_void(team=actor.team, user=membership.user)
    audit.record(actor=actor, action=action, target=membership.user.email, details={"role": membership.role})
    member_removed.send(sender=Membership, team_id=actor.team_id, user_id=membership.user_id)
    announce_access_change(actor.team_id)


def _keep_an_owner(leaving: Membership) -> None:
    if leaving.role == Role.OWNER and _owner_count(leaving.team_id) == 1:
        raise Conflict("last_owner", "A team needs an owner. Make someone else an owner first.")


def _owner_count(team_id: int) -> int:
    return Membership.objects.of(team_id).filter(role=Role.OWNER).count()
