"""The lease holder's pen: the only writer of a session's event log."""

import logging
import time
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.llm.messages import Usage
from retinue.core import feed, prepared
from runners.sessions import attachments, events, inbox, log, reports, scheduling, tree
from runners.sessions.history import History
from runners.sessions.models import Event, Mail, PendingRequest, Session
from runners.sessions.states import ENDED, Status, WaitingFor

logger = logging.getLogger(__name__)

NOT_RUN = "The session stopped before this call could run."
INTERRUPTED = "This call was interrupted, and its outcome is unknown. Check what it did before you repeat it."


class LeaseLost(Exception):
    """The session now belongs to someone else, or is gone."""


@dataclass(frozen=True)
class Rest:
    """How a session is left when its lease is released."""

    status: Status
    waiting_for: WaitingFor | None = None
    until: datetime | None = None
    error: str | None = None


class Journal:
    """Events take effect in `history` when added, and are stored by the next `commit`."""

    def __init__(self, session: Session, *, only_to_end: bool = False) -> None:
        """With `only_to_end`, the history knows just what is open and the last answer."""
        self.session = session
        self.history = History(partial(attachments.load_images, session.team_id))
        self._events: list[Event] = []
        self._changes: dict[str, Any] = {}
        self._mail_taken: list[int] = []
        self._working_since = time.monotonic() - session.worked_seconds
        # A session with an event that cannot be read must not go on, but can still be failed or cancelled.
        self.is_whole = True
        if session.last_seq:
            stored = Event.objects.of(session.pk)
            for event in log.in_order(_loose_ends(stored) if only_to_end else stored):
                try:
                    self.history.apply(event.seq, event.data)
                except ValueError, LookupError:
                    logger.exception("Event %s of session %s cannot be read.", event.seq, session.pk)
                    self.is_whole = False

    @property
    def worked_seconds(self) -> float:
        return time.monotonic() - self._working_since

    def add(self, data: events.EventData) -> None:
        seq = self.session.last_seq + 1
        self.change(last_seq=seq)
        self._events.append(
            Event(session_id=self.session.pk, seq=seq, type=data.type, internal=data.is_internal, body=data.body())
        )
        self.history.apply(seq, data)

    def change(self, **fields: Any) -> None:
        for name, value in fields.items():
            if getattr(self.session, name) != value:
                setattr(self.session, name, value)
                self._changes[name] = value

    def charge(self, usage: Usage, cost: Decimal | None) -> None:
        session = self.session
        self.change(
            input_tokens=session.input_tokens + usage.input_tokens,
            output_tokens=session.output_tokens + usage.output_tokens,
            cost=None if cost is None or session.cost is None else session.cost + cost,
        )

    def take_mail(self, *, follow_ups: int = 0) -> bool:
        """Move mail into the log, with at most so many queued follow-ups. Return whether it is cancelled.

        What was sent before a cancel is recorded too, so it is not lost; what came after it restarts the session.
        """
        waiting = self._mail()
        cancels = [index for index, mail in enumerate(waiting) if mail.kind == Mail.Kind.CANCEL]
        if cancels or self.history.is_cancelling:
            taken = waiting[: max(cancels, default=-1) + 1]
        else:
            first = next((mail.kind for mail in waiting if mail.kind in inbox.MESSAGES), None)
            if self.history.ending and first == Mail.Kind.QUEUE:
                follow_ups = max(follow_ups, 1)  # the work that it was to follow has been stopped
            left = [mail for mail in waiting if mail.kind == Mail.Kind.QUEUE][follow_ups:]
            taken = [mail for mail in waiting if mail not in left]
        for mail in taken:
            self.add(mail.data)
            self._mail_taken.append(mail.pk)
            if mail.kind in inbox.MESSAGES:
                self._working_since = time.monotonic()
        return self.history.is_cancelling

    def commit(self) -> None:
        if self._events:
            with transaction.atomic():
                self._store(due_at=scheduling.lease_end())

    @transaction.atomic
    def release(self, rest: Rest) -> None:
        """Give up the lease. Mail that came meanwhile is seen here, under the lock that its sender needs."""
        if not inbox.lock_tree(self.session):
            raise LeaseLost
        answer = self.history.answer
        if self._settle_mail(rest):
            rest = Rest(Status.CANCELLED)
        if rest.status in ENDED:
            self._close_open_calls()
        stopped = rest.status in (Status.FAILED, Status.CANCELLED)
        if stopped:
            for request_id in list(self.history.open_requests):
                self.add(events.RequestClosed(request_id=request_id, outcome="withdrawn"))
            if not self.is_whole:
                PendingRequest.objects.of(self.session.team_id).filter(session=self.session).delete()
        if any(mail.kind in inbox.waking(rest.status, rest.waiting_for) for mail in self._mail()):
            if stopped:
                self.add(events.StatusChanged(status=rest.status, error=rest.error))
            rest = Rest(Status.QUEUED)
        elif rest.status == Status.COMPLETED and tree.children_at_work(self.session):
            rest = Rest(Status.WAITING, WaitingFor.SUBAGENTS)
        self.add(events.StatusChanged(status=rest.status, waiting_for=rest.waiting_for, error=rest.error))
        self._store(
            status=rest.status,
            waiting_for=rest.waiting_for,
            error=rest.error,
            due_at=rest.until,
            lease_generation=self.session.lease_generation + 1,
        )
        if stopped:
            for child in tree.at_work_below(self.session):
                cancel_tree(child, author="Retinue, because its parent stopped")
        if self.session.parent_id and self.session.has_ended:
            reports.report_to_parent(self.session, answer=answer)

    def _mail(self) -> list[Mail]:
        return [mail for mail in inbox.mail_of(self.session) if mail.pk not in self._mail_taken]

    def _settle_mail(self, rest: Rest) -> bool:
        """Take the mail that cannot be left for a next run, and return whether it held a cancel."""
        if rest.status == Status.FAILED or any(mail.kind == Mail.Kind.CANCEL for mail in self._mail()):
            return self.take_mail(follow_ups=inbox.MAX_UNREAD)
        return False

    def _close_open_calls(self) -> None:
        for call in list(self.history.open_calls.values()):
            text = INTERRUPTED if call.id in self.history.started_calls else NOT_RUN
            self.add(events.ToolFinished(call_id=call.id, name=call.name, text=text, is_error=True))

    def _store_requests(self) -> None:
        session = self.session
        for event in self._events:
            if event.type not in (events.RequestOpened.type, events.RequestClosed.type):
                continue
            match event.data:
                case events.RequestOpened(request_id=request_id, expires_at=expires_at):
                    PendingRequest(
                        id=request_id, team_id=session.team_id, session=session, body=event.body, expires_at=expires_at
                    ).save(force_insert=True)
                case events.RequestClosed(request_id=request_id):
                    PendingRequest.objects.of(session.team_id).filter(pk=request_id).delete()
            # The root's page shows its whole tree's requests.
            feed.publish_on_commit(Session.topic_of(session.root_id), {"type": "changed"})

    def _store(self, **fields: Any) -> None:
        session = self.session
        fields = self._changes | fields | {"worked_seconds": self.worked_seconds, "updated_at": timezone.now()}
        held = {"id": session.pk, "lease_generation": session.lease_generation}
        if not prepared.update(Session, where=held, values=fields):
            raise LeaseLost
        prepared.insert(*self._events)
        self._store_requests()
        if self._mail_taken:
            Mail.objects.of(session.pk).filter(pk__in=self._mail_taken).delete()
        vars(session).update(fields)
        self._events, self._changes, self._mail_taken = [], {}, []
        # A child also shows in the transcripts above it.
        for session_id in {session.pk, session.parent_id or session.pk, session.root_id}:
            feed.publish_on_commit(Session.topic_of(session_id), {"type": "changed"})


def _loose_ends(stored: QuerySet[Event]) -> QuerySet[Event]:
    """Every request, and all from the last reply on but for the events that refer to earlier ones."""
    replies = stored.filter(type=events.AssistantSaid.type).order_by("-seq")
    latest = Q(seq__gte=replies.values_list("seq", flat=True).first() or 0)
    requests = Q(type__in=(events.RequestOpened.type, events.RequestClosed.type))
    return stored.filter(latest | requests).exclude(type__in=(events.Rewrite.type, events.CommandDone.type))


@transaction.atomic
def cancel_tree(session: Session, *, author: str) -> None:
    """Cancel a session and everything below it."""
    session = inbox.locked(session)
    if not session.has_ended:
        inbox.post(session, Mail.Kind.CANCEL, events.CancelRequested(author=author))
    if session.has_ended or session.status == Status.RUNNING:
        for child in tree.at_work_below(session):
            cancel_tree(child, author=author)
    else:
        # Nobody holds the lease, so the row's lock stands in for it, and the cancel needs no worker.
        Journal(session, only_to_end=True).release(Rest(Status.CANCELLED))


def reopen_ancestors(session: Session) -> None:
    """Call in the transaction that sets a child to work again, so that no session above it counts as completed."""
    while session.parent_id:
        session = inbox.locked(Session(pk=session.parent_id, root_id=session.root_id, team_id=session.team_id))
        if session.status == Status.COMPLETED:
            Journal(session).release(Rest(Status.WAITING, WaitingFor.SUBAGENTS))
        elif session.has_ended:
            return  # the child's report must not set work going that has failed or was cancelled
