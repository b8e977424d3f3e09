"""Turns a person's decision about a host into permission, and tells the sessions that asked."""

from typing import Any

from django.dispatch import receiver

from agents.rules.models import Network, TeamRules
from agents.rules.services import hosts_add, network_changed
from runners.egress.models import SessionHost, Verdict
from runners.sessions import inbox
from runners.sessions.events import Need, Recorded, RequestClosed, RequestOpened
from runners.sessions.models import PendingRequest, Session
from runners.sessions.requests import open_requests, request_answered
from teams.access import Actor

SUBJECT = "host"


def need_for(host: str) -> Need:
    return Need(subject=SUBJECT, title=f"Network access to {host}", detail=host, team_wide=True)


@receiver(request_answered)
def act_on_answer(actor: Actor, session: Session, request: RequestOpened, answer: RequestClosed, **_: Any) -> None:
    if request.subject != SUBJECT:
        return
    host = request.detail
    _tell(session, host, answer)
    # Children share a sandbox, so several may have asked.
    for pending in open_requests(session):
        if (pending.request.subject, pending.request.detail) == (SUBJECT, host):
            _close(pending, answer.model_copy(update={"request_id": pending.pk}))
    if answer.for_team:
        hosts_add(actor=actor, hosts=host)
    elif answer.outcome == "approved":
        row = {"root_id": session.root_id, "verdict": Verdict.UNAPPROVED, "granted": True}
        rows = SessionHost.objects.of(session.root_id)
        rows.update_or_create(host=host, defaults={"granted": True}, create_defaults=row)


@receiver(network_changed)
def settle_requests(actor: Actor, rules: TeamRules, **_: Any) -> None:
    """No session goes on waiting for a host that the rules now decide."""
    waiting = PendingRequest.objects.of(actor.team_id).select_related("session").order_by("session__root_id")
    for pending in waiting:
        if pending.request.subject == SUBJECT:
            allowed = rules.allows(pending.request.detail)
            if allowed or rules.network == Network.LISTED:
                outcome: Any = "approved" if allowed else "denied"
                _close(
                    pending, RequestClosed(request_id=pending.pk, outcome=outcome, for_team=allowed, author=actor.label)
                )


def _close(pending: PendingRequest, answer: RequestClosed) -> None:
    inbox.send_news(pending.session, answer)
    _tell(pending.session, pending.request.detail, answer)
    pending.delete()


def _tell(session: Session, host: str, answer: RequestClosed) -> None:
    approved = answer.outcome == "approved"
    text = f"{host} is now allowed. You may retry." if approved else f"Access to {host} was denied. Do without it."
    note = f" The person adds: {answer.note}" if answer.note else ""
    inbox.send_news(session, Recorded(kind="network.decided", text=text + note, internal=True))
