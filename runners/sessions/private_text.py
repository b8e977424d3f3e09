"""What people have said to a tree of sessions, and which of it they marked as <private>."""

from collections.abc import Iterator

from django.db.models import QuerySet

from runners.sessions.events import EventData, RequestClosed, UserSaid
from runners.sessions.models import Event, Session
from teams.scrubbing import without_private


def said_by_people(event: EventData) -> Iterator[str]:
    if isinstance(event, UserSaid):
        yield event.text
    elif isinstance(event, RequestClosed):
        yield from filter(None, (*event.answers, event.note))


def said_to_tree(team_id: int, root_id: str) -> QuerySet[Event]:
    tree = Session.objects.of(team_id).filter(root_id=root_id).values("pk")
    # Unscoped to read the whole tree, since people also answer its children. The team scopes `tree`.
    return Event.unscoped.filter(session_id__in=tree, type__in=(UserSaid.type, RequestClosed.type))


def with_private_parts(team_id: int, root_id: str) -> list[str]:
    """The messages and answers that have one. A model can repeat its words without the tags."""
    events = said_to_tree(team_id, root_id).filter(body__icontains="private")
    return [text for event in events for text in said_by_people(event.data) if without_private(text) != text]
