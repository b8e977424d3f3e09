"""How everyone but the lease's holder reaches a session."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from retinue.core import feed, prepared
from retinue.core.errors import Conflict, NotFound
from runners.sessions import events, scheduling
from runners.sessions.models import Mail, Session
from runners.sessions.states import Status, WaitingFor

MAX_UNREAD = 200

MESSAGES = frozenset({Mail.Kind.STEER, Mail.Kind.QUEUE})
# The mail that a session about to rest must stay up for. News never revives one that failed or was cancelled.
_WAKES = {
    Status.WAITING: frozenset({Mail.Kind.STEER, Mail.Kind.NEWS}),
    Status.COMPLETED: MESSAGES | {Mail.Kind.NEWS},
    Status.FAILED: MESSAGES,
    Status.CANCELLED: MESSAGES,
}


def waking(status: Status, waiting_for: str | None) -> frozenset[Mail.Kind]:
    kinds = _WAKES.get(status, frozenset())
    # Each early request would use up a retry, and children send news often.
    return kinds - {Mail.Kind.NEWS} if waiting_for == WaitingFor.PROVIDER else kinds


def lock_tree(session: Session) -> bool:
    """Lock the root's row, as every change to a tree's inboxes or statuses does first. False if it is gone."""
    return bool(prepared.fetch(lambda team, pk: _locking(team, pk).values_list("pk"), session.team_id, session.root_id))


def locked(session: Session) -> Session:
    """Return the session as it is now, and keep it so until the transaction ends."""
    if session.pk != session.root_id:
        lock_tree(session)
    current = prepared.fetch_one(_locking, session.team_id, session.pk)
    if current is None:
        raise NotFound
    return current


def _locking(team_id: int, session_id: str) -> QuerySet[Session]:
    return Session.objects.of(team_id).filter(pk=session_id).select_for_update(no_key=True)


def mail_of(session: Session) -> list[Mail]:
    return prepared.fetch(lambda pk: Mail.objects.of(pk).order_by("pk"), session.pk)


def post(session: Session, kind: str, data: events.EventData) -> None:
    """Add mail to a session that the caller has locked."""
    prepared.insert(Mail(session=session, kind=kind, type=data.type, body=data.body()))
    feed.publish_on_commit(session.topic, {"type": "changed"})


@transaction.atomic
def send_message(session: Session, message: events.UserSaid, *, queued_at: datetime | None = None) -> None:
    session = locked(session)
    if Mail.objects.of(session.pk).filter(kind__in=MESSAGES).count() >= MAX_UNREAD:
        raise Conflict("inbox_full", f"{MAX_UNREAD} messages are waiting for the agent. Let it catch up first.")
    # With no work in hand, there is nothing for a follow-up to wait behind.
    idle = session.has_ended or not (session.last_seq or Mail.objects.of(session.pk).exists())
    post(session, Mail.Kind.STEER if idle else message.mode, message)
    if session.status not in (Status.QUEUED, Status.RUNNING):
        scheduling.enqueue(session, queued_at=queued_at or timezone.now())


@transaction.atomic
def send_news(session: Session, news: events.Recorded | events.RequestClosed) -> None:
    """Tell a session's extensions something. It wakes only if it is waiting."""
    session = locked(session)
    post(session, Mail.Kind.NEWS, news)
    if session.status == Status.WAITING and Mail.Kind.NEWS in waking(Status.WAITING, session.waiting_for):
        scheduling.enqueue(session)


def unread_messages(session: Session) -> list[events.UserSaid]:
    waiting = (mail.data for mail in mail_of(session) if mail.kind in MESSAGES)
    return [message for message in waiting if isinstance(message, events.UserSaid)]
