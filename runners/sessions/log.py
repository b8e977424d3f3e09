"""Reading a session's event log."""

from django.db.models import QuerySet

from runners.sessions.models import Event, Session

PAGE_SIZE = 200


def events_public(session: Session) -> QuerySet[Event]:
    return Event.objects.of(session.pk).filter(internal=False).order_by("seq")


def events_read(session: Session, *, after: int = 0, limit: int = PAGE_SIZE) -> list[Event]:
    return list(events_public(session).filter(seq__gt=after)[:limit])
