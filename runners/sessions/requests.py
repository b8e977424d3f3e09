"""Questions and approvals, from the side of the person who answers them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from retinue.core.errors import Conflict, Invalid
from retinue.core.text import storable
from runners.sessions import inbox
from runners.sessions.access import require_steering
from runners.sessions.events import RequestClosed, RequestOpened
from runners.sessions.models import Event, Mail, Session
from teams.access import Actor, Permission, lock_team

MAX_ANSWER_LENGTH = 20_000

# Sent inside the answering transaction, under the team's lock, with `actor`, `session`, `request` and `answer`.
request_answered = Signal()


@dataclass(frozen=True)
class OpenRequest:
    session: Session
    request: RequestOpened


def open_requests(session: Session) -> list[OpenRequest]:
    """What still waits for a person in the session's whole tree, oldest first."""
    tree = Session.objects.of(session.team_id).filter(root_id=session.root_id)
    # Unscoped: both are limited to the tree. Mail is read first, because it turns into events.
    answered = list(Mail.unscoped.filter(session__in=tree, type=RequestClosed.type))
    logged = list(Event.unscoped.filter(session__in=tree, type__in=[RequestOpened.type, RequestClosed.type]))
    known = [mail.data for mail in answered] + [event.data for event in logged]
    closed = {each.request_id for each in known if isinstance(each, RequestClosed)}
    return [
        OpenRequest(event.session, data)
        for event in sorted(logged, key=lambda event: event.created_at)
        if isinstance(data := event.data, RequestOpened)
        and data.request_id not in closed
        and data.expires_at > timezone.now()
    ]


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
    found = next((each for each in open_requests(session) if each.request.request_id == request_id), None)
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
        answers=tuple(storable(each).strip() for each in answers),
        note=storable(note).strip(),
        for_team=for_team,
        author=actor.label,
    )
    inbox.send_news(found.session, answer)
    request_answered.send(Session, actor=actor, session=found.session, request=found.request, answer=answer)


def _outcome(
    request: RequestOpened, answers: Sequence[str], approve: bool | None
) -> Literal["answered", "approved", "denied"]:
    if not request.questions:
        if approve is None or answers:
            raise Invalid("This is an approval: approve or deny it.", attr="approve")
        return "approved" if approve else "denied"
    if len(answers) != len(request.questions) or not all(each.strip() for each in answers):
        raise Invalid(f"Give an answer to each question; there are {len(request.questions)}.", attr="answers")
    return "answered"
