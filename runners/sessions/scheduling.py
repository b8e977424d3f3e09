"""Decides which session runs next, and holds its lease.

A Celery message names no session. It only wakes a worker, which then asks the database whose turn it is,
so a message that is lost or doubled does no harm. The queries here are unscoped because runners serve every team.
"""

import logging
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import BooleanField, Count, F, Min, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone
from kombu.exceptions import OperationalError

from retinue.core import feed, prepared
from retinue.core.ids import new_id
from runners.sessions.models import Session
from runners.sessions.states import Status
from runners.worker.models import silent_before
from teams.access import lock_team

logger = logging.getLogger(__name__)

RUN_NEXT = "runners.run_next_session"
SHARED_QUEUE = "celery"

# A child stays queued while its root has as many running as it may. One that waits does not count, or children that
# wait for their own could fill every place. Written out because the ORM would take long to build it for each claim.
_HAS_ROOM = RawSQL(
    """runners_session.parallel_limit IS NULL OR runners_session.parallel_limit > (
        SELECT COUNT(CASE WHEN other.status = %s AND other.depth > 0 THEN 1 END)
        FROM runners_session other WHERE other.root_id = runners_session.root_id
    )""",
    [Status.RUNNING.value],
    BooleanField(),
)


def queue_of(runner_id: str | None) -> str:
    return f"runner.{runner_id}" if runner_id else SHARED_QUEUE


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.RETINUE_LEASE_SECONDS)


def enqueue(session: Session, **fields: Any) -> None:
    """Queue a session that the caller has locked, and that is not running."""
    fields |= {"status": Status.QUEUED, "waiting_for": None, "error": None, "due_at": None}
    Session.objects.of(session.team_id).filter(pk=session.pk).update(updated_at=timezone.now(), **fields)
    announce(session)


def announce(session: Session) -> None:
    """Wake a worker for a session that was just queued, unless its team is over the cap."""
    if sum(_busy_counts(session.team_id).values()) <= settings.RETINUE_TEAM_CONCURRENCY:
        transaction.on_commit(partial(wake, session.runner_id))


def wake(runner_id: str | None) -> None:
    try:
        current_app.send_task(RUN_NEXT, queue=queue_of(runner_id), ignore_result=True)
    except OperationalError as error:
        logger.warning("The broker cannot be reached, so queued sessions wait: %s", error)


def startable(runner_id: str) -> int:
    """How many sessions the runner could take now."""
    queued = _queues(runner_id, silent_before())
    running = _running_by_team() if queued else {}
    cap = settings.RETINUE_TEAM_CONCURRENCY
    return sum(max(0, min(count, cap - running.get(team_id, 0))) for team_id, count, _ in queued)


def claim_next(runner_id: str, *, take_over: bool = True) -> Session | None:
    """Lease the oldest queued session of the team that has the fewest running, or `take_over` a silent runner's."""
    cutoff = silent_before() if take_over else datetime.fromtimestamp(0, UTC)
    oldest = {team_id: queued_at for team_id, _, queued_at in _queues(runner_id, cutoff)}
    running = _running_by_team() if len(oldest) > 1 else {}
    for team_id in sorted(oldest, key=lambda team_id: (running.get(team_id, 0), oldest[team_id])):
        if claimed := _claim(team_id, runner_id, cutoff):
            return claimed
    return None


@transaction.atomic
def _claim(team_id: int, runner_id: str, cutoff: datetime) -> Session | None:
    # The team's lock keeps two workers from both taking its last slot, or parts of one workspace.
    lock_team(team_id)
    if _busy_counts(team_id).get(Status.RUNNING, 0) >= settings.RETINUE_TEAM_CONCURRENCY:
        return None
    session = prepared.fetch_one(_next_in_line, team_id, runner_id, cutoff)
    if session is None:
        return None
    lease: dict[str, Any] = {"runner_id": runner_id}
    if session.runner_id not in (None, runner_id):
        tree = Session.objects.of(team_id).filter(root_id=session.root_id)
        # Whoever holds the root may be waiting for this session's row, so waiting here would deadlock.
        if not _unlocked(tree.filter(pk=session.root_id)):
            return None
        # A new id, so that the old runner's copy is never taken for the workspace again.
        lease["workspace_id"] = new_id()
        tree.update(**lease)
        _requeue(tree.filter(status=Status.RUNNING))
    lease |= {"status": Status.RUNNING, "due_at": lease_end(), "lease_generation": session.lease_generation + 1}
    prepared.update(Session, where={"id": session.pk}, values=lease)
    vars(session).update(lease)
    return session


def renew(runner_id: str, session_ids: Collection[str]) -> None:
    held = Session.unscoped.filter(pk__in=session_ids, runner_id=runner_id, status=Status.RUNNING)
    # A row that is locked is being written, which renews it too.
    with transaction.atomic():
        Session.unscoped.filter(pk__in=_unlocked(held)).update(due_at=lease_end())


def requeue_due() -> None:
    """Queue the sessions whose lease has lapsed or whose wait is over."""
    _requeue(Session.unscoped.filter(due_at__lte=timezone.now()))


def requeue_orphans(runner_id: str) -> None:
    """A runner that has just locked its data folder knows that its earlier leases have no holder."""
    _requeue(Session.unscoped.filter(runner_id=runner_id, status=Status.RUNNING))


def _requeue(sessions: QuerySet[Session]) -> None:
    if not sessions.exists():
        return
    with transaction.atomic():
        due = _unlocked(sessions)
        Session.unscoped.filter(pk__in=due).update(
            status=Status.QUEUED, waiting_for=None, error=None, due_at=None, lease_generation=F("lease_generation") + 1
        )
        for session_id in due:
            feed.publish_on_commit(Session.topic_of(session_id), {"type": "changed"})


def _unlocked(sessions: QuerySet[Session]) -> list[str]:
    return list(sessions.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)[:5000])


def _queues(runner_id: str, cutoff: datetime) -> list[tuple[int, int, datetime]]:
    """For each team: how many of its sessions the runner could take, and since when the first has waited."""
    return prepared.fetch(
        lambda runner, cutoff: (
            _queued_for(runner, cutoff).values_list("team_id").annotate(Count("pk"), Min("queued_at"))
        ),
        runner_id,
        cutoff,
    )


def _next_in_line(team_id: int, runner_id: str, cutoff: datetime) -> QuerySet[Session]:
    queued = _queued_for(runner_id, cutoff).filter(team_id=team_id).order_by("queued_at", "created_at")
    return queued.select_related("snapshot").select_for_update(of=["self"], no_key=True, skip_locked=True)[:1]


def _queued_for(runner_id: str, cutoff: datetime) -> QuerySet[Session]:
    reachable = Q(runner=None) | Q(runner_id=runner_id) | Q(runner__seen_at__lt=cutoff)
    return Session.unscoped.filter(reachable, _HAS_ROOM, status=Status.QUEUED)


def _running_by_team() -> dict[int, int]:
    return dict(
        prepared.fetch(
            lambda: Session.unscoped.filter(status=Status.RUNNING).values_list("team_id").annotate(Count("pk"))
        )
    )


def _busy_counts(team_id: int) -> dict[str, int]:
    return dict(
        prepared.fetch(
            lambda pk: (
                Session.objects.of(pk)
                .filter(status__in=(Status.QUEUED, Status.RUNNING))
                .values_list("status")
                .annotate(Count("pk"))
            ),
            team_id,
        )
    )
