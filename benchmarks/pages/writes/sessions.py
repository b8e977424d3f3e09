"""Starting, steering and reviewing sessions. On the large team, the session is the one with the long transcript."""

import tempfile
from datetime import timedelta
from itertools import cycle
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from agents.repositories.connection import github_connect
from benchmarks.pages.visiting import Request
from benchmarks.pages.writes.making import sending, unique
from retinue.core import prepared
from retinue.core.ids import new_id
from runners.checkpoints import review
from runners.sessions import events, inbox
from runners.sessions.journal import Journal, Rest
from runners.sessions.models import Event
from runners.sessions.services import session_cancel, session_create, session_send
from runners.sessions.states import Status, WaitingFor
from tests.fixtures.repositories import SHOP, TOKEN

COMMENT = {"path": "cart.py", "line": 1, "quote": "", "text": "Why?"}


def at_rest(**fields):
    """So that a message has to wake the session."""

    def write(visitor):
        session_cancel(actor=visitor.owner, session=visitor.session)
        return sending(**fields)(visitor)

    return write


def queued(visitor):
    session_send(actor=visitor.owner, session=visitor.session, text="Go on.")
    return Request()


def asking(**answer):
    def write(visitor):
        request = events.RequestOpened(
            subject="tool", title="Run it?", request_id=new_id(), expires_at=timezone.now() + timedelta(hours=1)
        )
        with transaction.atomic():
            journal = Journal(inbox.locked(visitor.session))
            journal.take_mail()
            journal.add(request)
            journal.release(Rest(Status.WAITING, WaitingFor.APPROVAL))
        return Request({"request_id": request.request_id, **answer})

    return write


def spare_session(visitor):
    """With a copy of the transcript."""
    spare = session_create(actor=visitor.owner)
    copies = list(Event.objects.of(visitor.session.pk))
    for event in copies:
        event.session = spare
    session_cancel(actor=visitor.owner, session=spare)
    with transaction.atomic():
        Event.objects.of(spare.pk).delete()
        prepared.insert(*copies)
    return _about(spare)


def delete_comment(visitor):
    owner, session = visitor.owner, visitor.changed_session
    review.comment_add(actor=owner, session=session, removed=False, **COMMENT)
    return _about(session, comment=review.comments_of(owner, session).last().pk)


def send_review(visitor):
    review.comment_add(actor=visitor.owner, session=visitor.session, removed=False, **COMMENT)
    return at_rest()(visitor)


def publish(visitor):
    """The first try opens the pull request, and the timed ones update it."""
    github_connect(actor=visitor.owner, token=TOKEN)
    return _about(visitor.changed_session, title=unique("Title"))


def upload(visitor):
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "bundle")
        visitor.outside.github.git(SHOP, "bundle", "create", bundle, "HEAD")
        return Request({"prompt": "Hello"}, files={"bundle": bundle.read_bytes()})


def _about(session, **fields):
    return Request(fields, at={"id": session.pk, "session_id": session.pk})


WRITES = {
    **dict.fromkeys(("POST first-task", "POST session-list", "POST api-sessions"), sending(prompt="Hello")),
    **dict.fromkeys(("POST session-send", "POST api-session-messages"), at_rest(text="Hello", mode="steer")),
    "POST session-answer": asking(decision="approve"),
    "POST api-session-answers": asking(approve=True),
    **dict.fromkeys(("POST session-stop", "POST api-session-cancel"), queued),
    "POST api-session-model": at_rest(thinking=cycle(("low", "high")).__next__),
    **dict.fromkeys(("POST session-delete", "DELETE api-session"), spare_session),
    "POST comment-add": lambda visitor: _about(visitor.changed_session, **COMMENT),
    "POST comment-delete": delete_comment,
    "POST review-send": send_review,
}
OUTSIDE = {
    "POST api-session-upload": upload,
    **dict.fromkeys(("POST changes-publish", "POST api-session-publish"), publish),
}
