"""Housekeeping that erases deleted teams, and sessions past their team's retention.

Each step is a short transaction, so that other teams' writes never wait long. Queries by a session's id are unscoped,
because SQLite would otherwise walk the whole team's index for each.
"""

import shutil
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from retinue.core import feed
from runners.sessions.models import Session
from runners.sessions.states import ENDED, Status
from teams.files import files_delete_unused
from teams.models import AuditEntry, StoredFile, Team

# In a worker's data folder, these have a folder for each team, named by its id.
TEAM_FOLDERS = ("mirrors", "skills")
_ROOTS_AT_ONCE = 25
# A large team takes many rounds, so that one which is deleted meanwhile is stopped soon.
_ROOTS_IN_A_ROUND = 1000


def erase_expired_sessions() -> None:
    """A tree expires once nothing in it has happened for its team's number of days."""
    for team_id, days in Team.objects.exclude(retention_days=None).values_list("pk", "retention_days"):
        cutoff = timezone.now() - timedelta(days=days or 0)
        active = Q(updated_at__gte=cutoff) | Q(status__in=(Status.QUEUED, Status.RUNNING))
        idle = ~Q(Exists(Session.unscoped.filter(active, root_id=OuterRef("pk"))))
        if count := _erase(_roots(team_id).filter(idle, created_at__lt=cutoff), idle):
            target = f"{count:,} idle for {days} days"
            AuditEntry(team_id=team_id, actor="Retention", action="sessions.deleted", target=target).save()


def erase_deleted_teams() -> None:
    teams = list(Team.objects.exclude(deleted_at=None))
    # Those at work go first, in every team, since that is what stops them.
    for team in teams:
        _erase(Session.objects.of(team.pk).filter(status__in=set(Status) - set(ENDED)))
    for team in teams:
        _erase(_roots(team.pk)[:_ROOTS_IN_A_ROUND])
        if _roots(team.pk).exists():
            continue
        files_delete_unused(StoredFile.objects.of(team.pk))
        with transaction.atomic():
            if claimed := Team.objects.filter(pk=team.pk).select_for_update(skip_locked=True).first():
                claimed.delete()


def remove_folders_of_erased_teams() -> None:
    # Listed before the query, since a folder is made only after its team.
    folders = [folder for name in TEAM_FOLDERS for folder in settings.RETINUE_DATA_DIR.glob(f"{name}/[0-9]*")]
    teams = set(map(str, Team.objects.values_list("pk", flat=True))) if folders else set()
    for folder in folders:
        if folder.name not in teams:
            shutil.rmtree(folder)


def delete_trees(root_ids: list[str]) -> None:
    """The caller has locked the roots."""
    # A child's worker writes without the root's lock, and would leave rows that the deletion has not seen.
    list(Session.unscoped.filter(root_id__in=root_ids).select_for_update().order_by("-depth").values_list("pk"))
    for root_id in root_ids:
        feed.publish_on_commit(Session.topic_of(root_id), {"type": "changed"})
    Session.unscoped.filter(pk__in=root_ids).only("pk").delete()


def _roots(team_id: int) -> QuerySet[Session]:
    return Session.objects.of(team_id).filter(parent=None)


def _erase(sessions: QuerySet[Session], *still: Q) -> int:
    """Delete the sessions' trees, except those that are locked. Their runners notice, and discard their workspaces."""
    erased, found = 0, list(dict.fromkeys(sessions.values_list("root_id", flat=True)))
    for start in range(0, len(found), _ROOTS_AT_ONCE):
        with transaction.atomic():
            batch = Session.unscoped.filter(pk__in=found[start : start + _ROOTS_AT_ONCE])
            locked = list(batch.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            # Asked again under the locks, because a message may just have woken one.
            doomed = list(Session.unscoped.filter(*still, pk__in=locked).values_list("pk", flat=True))
            delete_trees(doomed)
            erased += len(doomed)
    return erased
