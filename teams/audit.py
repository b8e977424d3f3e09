from collections.abc import Mapping

from teams.access import Actor, Permission
from teams.models import AuditEntry


def record(*, actor: Actor, action: str, target: str, details: Mapping[str, object] | None = None) -> None:
    """Call inside the transaction that makes the change. `action` reads "subject.verb"; `details` holds no secret."""
    AuditEntry(team_id=actor.team_id, actor=actor.label, action=action, target=target, details=details or {}).save()


def entry_list(*, actor: Actor, before: int | None, limit: int) -> list[AuditEntry]:
    """The newest entries whose id is below `before`."""
    actor.require(Permission.MANAGE_TEAM)
    entries = AuditEntry.objects.of(actor.team_id).order_by("-id")
    if before is not None:
        entries = entries.filter(id__lt=before)
    return list(entries[:limit])
