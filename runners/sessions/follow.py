"""Follows a session live, for the dashboard's socket and the API's stream alike."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agents.llm.messages import Delta
from retinue.core import feed
from retinue.core.database import in_thread
from runners.sessions import inbox, log
from runners.sessions.access import sessions_visible
from runners.sessions.events import UserSaid
from runners.sessions.models import Event, Session
from teams.access import Actor, refreshed

# Hints can be lost and keys expire unannounced, so the database is also read on a timer.
POLL_SECONDS = 5


@dataclass(frozen=True)
class Progress:
    """The session as it stands, and the events since the last update. There may be none."""

    actor: Actor
    session: Session
    events: list[Event]
    unread: list[UserSaid]


def publish_deltas(session: Session, deltas: list[Delta]) -> None:
    pieces = [[delta.kind, delta.text] for delta in deltas]
    feed.publish(session.topic, {"type": "deltas", "after": session.last_seq, "deltas": pieces})


async def follow(actor: Actor, session: Session, *, after: int = 0) -> AsyncGenerator[Progress | Delta]:
    """Yield every public event past `after` once and in order, and between them the reply being written.

    Ends when the session is deleted or the actor's access ends.
    """
    async with feed.subscribe(session.topic, feed.access_topic(session.team_id)) as next_hint:
        while progress := await in_thread(_read, actor, session.pk, after):
            yield progress
            if len(progress.events) == log.PAGE_SIZE:
                after = progress.events[-1].seq
                continue
            after = max(after, progress.session.last_seq)
            deadline = asyncio.get_running_loop().time() + POLL_SECONDS
            while deltas := await _next_deltas(partial(_hint_before, deadline, next_hint), after):
                for delta in deltas:
                    yield delta


async def _next_deltas(next_hint: Callable[[], Awaitable[feed.Hint | None]], after: int) -> list[Delta]:
    """Return more of the reply being written, or nothing once the database should be read again."""
    while (hint := await next_hint()) and hint["type"] == "deltas":
        # Deltas of a reply that has been stored meanwhile are dropped.
        if hint["after"] >= after:
            return [Delta(kind, text) for kind, text in hint["deltas"]]
    return []


async def _hint_before(deadline: float, next_hint: Callable[[], Awaitable[feed.Hint]]) -> feed.Hint | None:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            return await next_hint()
    return None


def _read(actor: Actor, session_id: str, after: int) -> Progress | None:
    current = refreshed(actor)
    session = current and sessions_visible(current).filter(pk=session_id).first()
    if not current or not session:
        return None
    # Only up to the row that was read, so that status and events agree.
    events = [event for event in log.events_read(session, after=after) if event.seq <= session.last_seq]
    return Progress(current, session, events, inbox.unread_messages(session))
