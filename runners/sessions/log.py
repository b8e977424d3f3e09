"""Reading a session's event log."""

from collections.abc import Iterator

from django.db.models import QuerySet

from runners.sessions.models import Event, Session

PAGE_SIZE = 200


def events_public(session: Session) -> QuerySet[Event]:
    return Event.objects.of(session.pk).filter(internal=False).order_by("seq")


def in_order(events: QuerySet[Event]) -> Iterator[Event]:
    """One session's events, a page at a time, so that a long log is never in memory at once."""
    after = 0
    while True:
        page = list(events.filter(seq__gt=after).order_by("seq")[:PAGE_SIZE])
        yield from page
        if len(page) < PAGE_SIZE:
            return
        after = page[-1].seq


def events_read(session: Session, *, after: int = 0, limit: int = PAGE_SIZE) -> list[Event]:
    return list(events_public(session).filter(seq__gt=after)[:limit])
