from collections.abc import Mapping

from django.db.models import QuerySet

from teams.access import Actor, Permission, actor_for_command
from teams.models import AuditEntry, Role, User


def record(*, actor: Actor, action: str, target: str, details: Mapping[str, object] | None = None) -> None:
    """Call inside the transaction that makes the change. `action` reads "subject.verb"; `details` holds no secret."""
    AuditEntry(team_id=actor.team_id, actor=actor.label, action=action, target=target, details=details or {}).save()


def record_in_each_team(*, user: User, action: str, target: str) -> None:
    """For what a person does outside any one team."""
    for membership in user.memberships.select_related("team"):
        record(actor=Actor(team=membership.team, user=user, role=Role(membership.role)), action=action, target=target)


def record_command_in_each_team(*, user: User, action: str) -> None:
    """For what the server's command line does to an account."""
    for membership in user.memberships.select_related("team"):
        record(actor=actor_for_command(membership.team), action=action, target=user.email)


def entry_list(*, actor: Actor) -> QuerySet[AuditEntry]:
    actor.require(Permission.MANAGE_TEAM)
    return AuditEntry.objects.of(actor.team_id).order_by("-id")
