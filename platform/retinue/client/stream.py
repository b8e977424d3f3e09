"""Follows a session and every session below it, over one connection that is reopened where it broke."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Self

import httpx2

from retinue.client.api import Client, session_path
from retinue.client.errors import Refused, Unreachable
from retinue.client.http import reaching, refusal_of
from retinue.client.types import Event, Session

# The server writes at least every five seconds, so a longer silence is a dead connection.
_TIMEOUT = httpx2.Timeout(30, connect=10)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
PATIENCE_SECONDS = 600


class Follower:
    """Yields each stored event once, and in order within its session. It starts at the session's first event."""

    def __init__(self, client: Client, session_id: str, *, on_drop: Callable[[str], object] | None = None) -> None:
        self._client = client
        self._session_id = session_id
        self._on_drop = on_drop
        self._seen: dict[str, int] = {}
        self._failing_since: float | None = None

    async def skip_past(self, session: Session) -> Self:
        """Leave out what has happened so far. Call it before sending the message whose effects you want."""
        self._seen[session.id] = session.last_seq
        if session.last_seq:
            async for child in self._client.sessions(parent=session.id):
                await self.skip_past(child)
        return self

    async def past(self, session: Session | None = None) -> AsyncGenerator[Event]:
        """The stored events that have not been yielded yet, one session after another."""
        session = session or await self._client.session(self._session_id)
        subagent = None if session.id == self._session_id else session.subagent
        if session.last_seq > (seen := self._seen.get(session.id, 0)):
            async for event in self._client.events(session.id, after=seen, subagent=subagent):
                yield self._noted(event)
        if session.last_seq:
            async for child in self._client.sessions(parent=session.id):
                async for event in self.past(child):
                    yield event

    async def turn(self) -> AsyncGenerator[Event]:
        """Events until the session has ended with nothing left to read. Call it again after the next message."""
        async with aclosing(self.events()) as events:
            async for event in events:
                yield event
                if event.is_ending and not event.subagent and await self._is_last(event):
                    return

    async def events(self) -> AsyncGenerator[Event]:
        """Events and deltas without end. Raises once access ends, or the server has been away for ten minutes."""
        while True:
            try:
                async with aclosing(self._connect()) as events:
                    async for event in events:
                        yield event
                await asyncio.sleep(_FIRST_PAUSE)
            except (Unreachable, Refused) as error:
                await self._outwait(error)

    async def _is_last(self, ending: Event) -> bool:
        while True:
            try:
                session = await self._client.session(self._session_id)
                if not session.has_ended or session.last_seq == ending.seq:
                    return session.has_ended
                later = self._client.events(session.id, after=ending.seq or 0)
                return not [event async for event in later if event.is_ending]
            except (Unreachable, Refused) as error:
                await self._outwait(error)

    async def _outwait(self, error: Unreachable | Refused) -> None:
        if isinstance(error, Refused) and error.status != httpx2.codes.TOO_MANY_REQUESTS:
            raise error
        if self._failing_since is None:
            self._failing_since = time.monotonic()
            if self._on_drop:
                self._on_drop("The connection dropped. Reconnecting; the session goes on meanwhile.")
        waited = time.monotonic() - self._failing_since
        if waited > PATIENCE_SECONDS:
            raise error
        await asyncio.sleep(min(_FIRST_PAUSE + waited / 2, _LONGEST_PAUSE))

    async def _connect(self) -> AsyncGenerator[Event]:
        client, session_id = self._client, self._session_id
        query = {"after": self._seen.get(session_id, 0), "children": True}
        path = session_path(session_id, "/stream")
        with reaching(client.login.url):
            async with client.http.sse(path, params=query, timeout=_TIMEOUT, max_event_size=None) as source:
                if not source.response.is_success:
                    await source.response.aread()
                    raise refusal_of(source.response, team=client.login.team)
                self._failing_since = None
                async for frame in source:
                    event = Event.of({"session": session_id, "subagent": None, **json.loads(frame.data)})
                    if event.type != "child":
                        yield self._noted(event)
                    elif event.data["last_seq"] > (seen := self._seen.get(event.data["id"], 0)):
                        async for each in client.events(event.data["id"], after=seen, subagent=event.data["subagent"]):
                            yield self._noted(each)

    def _noted(self, event: Event) -> Event:
        if event.seq:
            self._seen[event.session] = event.seq
        return event
