"""A session's events as server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from agents.llm.messages import Delta
from runners.api.serializers import EventOutput
from runners.sessions.follow import follow
from runners.sessions.models import Session
from teams.access import Actor

KEEP_ALIVE = ": keep-alive\n\n"


async def event_stream(actor: Actor, session: Session, *, after: int) -> AsyncIterator[str]:
    output = EventOutput()
    async with aclosing(follow(actor, session, after=after)) as updates:
        async for update in updates:
            if isinstance(update, Delta):
                # No id, so that a client's Last-Event-ID always names a stored event.
                yield _frame({"type": "delta", "data": {"kind": update.kind, "text": update.text}})
            else:
                frames = (f"id: {event.seq}\n{_frame(output.to_representation(event))}" for event in update.events)
                yield "".join(frames) or KEEP_ALIVE


def _frame(payload: dict[str, Any]) -> str:
    return f"event: {payload['type']}\ndata: {json.dumps(payload, separators=(',', ':'))}\n\n"
