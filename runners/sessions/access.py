"""The only ways in which views reach sessions."""

from django.db.models import Q, QuerySet

from retinue.core.errors import Forbidden, NotFound
from retinue.core.text import storable
from runners.sessions.models import Session
from teams.access import Actor, Permission


def sessions_visible(actor: Actor) -> QuerySet[Session]:
    actor.require(Permission.USE_SESSIONS)
    visible = Q(private=False) | Q(starter=actor.user) if actor.user else Q(private=False)
    return Session.objects.of(actor.team_id).filter(visible)


def session_get(actor: Actor, session_id: str) -> Session:
    try:
        return sessions_visible(actor).get(pk=storable(session_id))
    except Session.DoesNotExist:
        raise NotFound from None


def can_steer(actor: Actor, session: Session) -> bool:
    """A team key counts as the starter of every session that a key started."""
    return session.starter_id == (actor.user.pk if actor.user else None) or actor.can(Permission.MANAGE_SESSIONS)


def require_steering(actor: Actor, session: Session) -> None:
    actor.require(Permission.USE_SESSIONS)
    if not can_steer(actor, session):
        raise Forbidden("Only the person who started this session, or an admin, can do that.")
