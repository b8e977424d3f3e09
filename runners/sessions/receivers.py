"""Lower apps cannot import sessions, so they signal, inside their own transaction."""

from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from agents.signals import budget_raised
from runners.sessions import events, inbox
from runners.sessions.journal import cancel_tree
from runners.sessions.models import Session
from runners.sessions.states import ENDED, Status, WaitingFor
from teams.signals import member_removed


@receiver(budget_raised)
def resume_paused_sessions(team_id: int, **_: Any) -> None:
    # A running session may be just about to pause, so it is told too.
    affected = Q(status=Status.WAITING, waiting_for=WaitingFor.BUDGET) | Q(status=Status.RUNNING)
    for session in _at_work(team_id).filter(affected):
        inbox.send_news(session, events.Recorded(kind="budget.raised", internal=True))


@receiver(member_removed)
def stop_their_sessions(team_id: int, user_id: int, **_: Any) -> None:
    for session in _at_work(team_id).filter(starter_id=user_id):
        cancel_tree(session, author="Retinue, because its starter left the team")


def _at_work(team_id: int) -> QuerySet[Session]:
    """Names the statuses, since an index cannot find what is merely not ended."""
    statuses = [status for status in Status if status not in ENDED]
    return Session.objects.of(team_id).filter(status__in=statuses).order_by("root_id")
