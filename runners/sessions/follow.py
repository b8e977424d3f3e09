"""Follows a session live, for the dashboard's socket and the API's stream alike."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, takewhile

from agents.llm.messages import Delta
from retinue.core import feed
from retinue.core.database import in_thread, in_thread_once
from runners.sessions import inbox, log
from runners.sessions.events import UserSaid
from runners.sessions.models import Event, Session
from teams.access import Actor, refreshed

# Hints can be lost and keys expire unannounced, so the database is also read on a timer.
POLL_SECONDS = 5
RECAP_SECONDS = 1
# Events come in bursts. Within one, access is read again only if a change to it is announced.
BURST_SECONDS = 0.5


@dataclass(frozen=True)
class Progress:
    """The session as it stands, and the events since the last update. There may be none."""

    actor: Actor
    session: Session
    events: list[Event]
    unread: list[UserSaid]
    reading: Hashable  # equal for the followers that were given the same session, events and messages


class ReplyFeed:
    """Publishes one reply as it is written, and now and then its text so far, for those who missed some."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._text = ""
        self._recapped_at = time.monotonic()

    def publish(self, deltas: list[Delta]) -> None:
        pieces = [[delta.kind, delta.text] for delta in deltas]
        hint = {"type": "deltas", "after": self._session.last_seq, "offset": len(self._text), "deltas": pieces}
        if time.monotonic() - self._recapped_at >= RECAP_SECONDS:
            hint["earlier"], self._recapped_at = self._text, time.monotonic()
        self._text += _text_of(deltas)
        feed.publish(self._session.topic, hint)


class _WholeReply:
    """Passes on a reply's text from its start and without a gap, waiting for a recap if it has to."""

    def __init__(self) -> None:
        self._after = self._length = 0

    def deltas_in(self, hint: feed.Hint) -> list[Delta]:
        if hint["after"] != self._after:
            self._after, self._length = hint["after"], 0
        missed = hint.get("earlier", "")[self._length :]
        if self._length + len(missed) != hint["offset"]:
            return []
        deltas = [Delta("text", missed), *_deltas_in(hint)] if missed else _deltas_in(hint)
        self._length += len(_text_of(deltas))
        return deltas


def _deltas_in(hint: feed.Hint) -> list[Delta]:
    return [Delta(kind, text) for kind, text in hint["deltas"]]


def _text_of(deltas: list[Delta]) -> str:
    return "".join(delta.text for delta in deltas if delta.kind == "text")


async def follow(
    actor: Actor, session: Session, *, after: int = 0, whole_replies: bool = False
) -> AsyncGenerator[Progress | Delta]:
    """Yield every public event past `after` once and in order, and between them the reply being written.

    `session` comes from `session_get`. Ends when it is deleted or the actor's access ends. With `whole_replies`, a
    reply that is already being written is given from its start.
    """
    deltas_in = _WholeReply().deltas_in if whole_replies else _deltas_in
    async with feed.subscribe(session.topic, feed.access_topic(session.team_id)) as next_hints:
        hints: list[feed.Hint] = []
        cause: Hashable = object()
        checked_until = 0.0
        # Followers that were woken by the same cause share one reading.
        while found := await in_thread_once(reading := (session.pk, after, cause), _read, session, after):
            if time.monotonic() >= checked_until:
                if not (current := await _refreshed_together(reading, actor)):
                    return
                actor, checked_until = current, time.monotonic() + BURST_SECONDS
            progress = Progress(actor, *found, reading)
            yield progress
            if len(progress.events) == log.PAGE_SIZE:
                after = progress.events[-1].seq
                continue
            after = max(after, progress.session.last_seq)
            deadline = (asyncio.get_running_loop().time() // POLL_SECONDS + 1) * POLL_SECONDS
            # A follower that has fallen behind takes all that waits in one step, which brings it level with the others.
            changes: list[feed.Hint] = []
            while not changes and (hints := hints or await _hints_before(deadline, next_hints)):
                changes = [hint for hint in hints if not _has_deltas(hint)]
                first = list(takewhile(_has_deltas, hints))
                hints = list(filter(_has_deltas, hints[len(first) :]))
                # Deltas of a reply that has been stored meanwhile are dropped.
                for delta in _joined(each for hint in first if hint["after"] >= after for each in deltas_in(hint)):
                    yield delta
            cause = ("hint", changes[-1]["serial"]) if changes else ("timer", deadline)
            if not changes or any(hint["type"] == "access" for hint in changes):
                checked_until = 0


def _has_deltas(hint: feed.Hint) -> bool:
    return bool(hint["type"] == "deltas")


def _joined(deltas: Iterable[Delta]) -> list[Delta]:
    return [Delta(kind, "".join(each.text for each in run)) for kind, run in groupby(deltas, lambda each: each.kind)]


_checks: dict[Hashable, tuple[list[Actor], asyncio.Task[list[Actor | None]]]] = {}


async def _refreshed_together(reading: Hashable, actor: Actor) -> Actor | None:
    """Followers that wake together share a thread and a connection, which cost more than their queries do."""

    async def check() -> list[Actor | None]:
        # Closed before it starts, so that no answer is older than its question.
        actors, _ = _checks.pop(reading)
        return await in_thread(lambda: [refreshed(each) for each in actors])

    if reading not in _checks:
        _checks[reading] = [], asyncio.create_task(check())
    actors, checking = _checks[reading]
    place = len(actors)
    actors.append(actor)
    return (await asyncio.shield(checking))[place]


async def _hints_before(deadline: float, next_hints: Callable[[], Awaitable[list[feed.Hint]]]) -> list[feed.Hint]:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            return await next_hints()
    return []


def _read(followed: Session, after: int) -> tuple[Session, list[Event], list[UserSaid]] | None:
    session = Session.objects.of(followed.team_id).filter(pk=followed.pk).first()
    if session is None:
        return None
    # Only up to the row that was read, so that status and events agree.
    events = [event for event in log.events_read(session, after=after) if event.seq <= session.last_seq]
    return session, events, inbox.unread_messages(session)
