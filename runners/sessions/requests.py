"""Questions and approvals, from the side of the person who answers them."""

from collections.abc import Sequence
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from retinue.core import feed
from retinue.core.errors import Conflict, Invalid
from retinue.core.text import storable
from runners.sessions import inbox
from runners.sessions.access import require_steering
from runners.sessions.events import RequestClosed, RequestOpened
from runners.sessions.models import PendingRequest, Session
from teams.access import Actor, Permission, lock_team

MAX_ANSWER_LENGTH = 20_000

# Sent inside the answering transaction, under the team's lock, with `actor`, `session`, `request` and `answer`.
request_answered = Signal()


def open_requests(session: Session) -> QuerySet[PendingRequest]:
    """What still waits for a person in the session's whole tree, oldest first."""
    return _open(session.team_id).filter(session__root_id=session.root_id).select_related("session")


def waiting_on(actor: Actor) -> QuerySet[PendingRequest]:
    """The open requests of the sessions that a person started, and of their children."""
    return _open(actor.team_id).filter(session__starter=actor.user)


def count_sessions_waiting_on(actor: Actor) -> int:
    return len(set(waiting_on(actor).values_list("session__root_id")))


def _open(team_id: int) -> QuerySet[PendingRequest]:
    return PendingRequest.objects.of(team_id).filter(expires_at__gt=timezone.now()).order_by("created_at", "pk")


@transaction.atomic
def request_answer(
    *,
    actor: Actor,
    session: Session,
    request_id: str,
    answers: Sequence[str] = (),
    approve: bool | None = None,
    note: str = "",
    for_team: bool = False,
) -> None:
    require_steering(actor, session)
    lock_team(actor.team_id)
    inbox.lock_tree(session)
    found = open_requests(session).filter(pk=storable(request_id)).first()
    if found is None:
        raise Conflict("request_closed", "No such request is open. It may have been answered, or have run out of time.")
    if for_team:
        actor.require(Permission.CONFIGURE_AGENT)
        if not (approve and found.request.team_wide):
            raise Invalid("This cannot be decided for the whole team.", attr="for_team")
    if max(map(len, (note, *answers))) > MAX_ANSWER_LENGTH:
        raise Invalid(f"An answer or a note can have at most {MAX_ANSWER_LENGTH:,} characters.")
    answer = RequestClosed(
        request_id=request_id,
        outcome=_outcome(found.request, answers, approve),
        answers=tuple(map(_tidy, answers)),
        note=_tidy(note),
        for_team=for_team,
        author=actor.label,
    )
    inbox.send_news(found.session, answer)
    found.delete()
    feed.publish_on_commit(Session(pk=session.root_id).topic, {"type": "changed"})
    request_answered.send(Session, actor=actor, session=found.session, request=found.request, answer=answer)


def _tidy(text: str) -> str:
    return storable(text).replace("\r\n", "\n").strip()


def _outcome(
    request: RequestOpened, answers: Sequence[str], approve: bool | None
) -> Literal["answered", "approved", "denied"]:
    if not request.questions:
        if approve is None or answers:
            raise Invalid("This is an approval: approve or deny it.", attr="approve")
        return "approved" if approve else "denied"
    if approve is not None:
        raise Invalid("These are questions: answer them.", attr="approve")
    if len(answers) != len(request.questions) or not all(each.strip() for each in answers):
        raise Invalid(f"Give an answer to each question; there are {len(request.questions)}.", attr="answers")
    return "answered"
