"""The only ways in which views reach sessions."""

from django.db.models import Q, QuerySet

from retinue.core import logs, prepared
from retinue.core.errors import Forbidden, NotFound
from retinue.core.text import storable
from runners.sessions.models import Session
from teams.access import Actor, Permission


def sessions_visible(actor: Actor) -> QuerySet[Session]:
    actor.require(Permission.USE_SESSIONS)
    return _visible(actor.team_id, actor.user.pk if actor.user else None)


def _visible(team_id: int, user_id: int | None) -> QuerySet[Session]:
    return Session.objects.of(team_id).filter(Q(private=False) | Q(starter_id=user_id, starter__isnull=False))


def session_get(actor: Actor, session_id: str) -> Session:
    actor.require(Permission.USE_SESSIONS)
    session = prepared.fetch_one(
        lambda team_id, user_id, pk: _visible(team_id, user_id).filter(pk=pk),
        actor.team_id,
        actor.user.pk if actor.user else None,
        storable(session_id),
    )
    if session is None:
        raise NotFound
    logs.note(session_id=session.pk)
    return session


def can_steer(actor: Actor, session: Session) -> bool:
    """A team key counts as the starter of every session that a key started."""
    return session.starter_id == (actor.user.pk if actor.user else None) or actor.can(Permission.MANAGE_SESSIONS)


def require_steering(actor: Actor, session: Session) -> None:
    actor.require(Permission.USE_SESSIONS)
    if not can_steer(actor, session):
        raise Forbidden("Only the person who started this session, or an admin, can do that.")
