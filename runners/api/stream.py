"""A session's events as server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from agents.llm.messages import Delta
from retinue.core.database import in_thread
from runners.api.serializers import EventOutput
from runners.sessions.events import StatusChanged
from runners.sessions.follow import follow
from runners.sessions.models import Session
from teams.access import Actor

KEEP_ALIVE = ": keep-alive\n\n"


async def event_stream(actor: Actor, session: Session, *, after: int, children: bool) -> AsyncIterator[str]:
    output = EventOutput()
    announced: dict[str, int] = {}
    async with aclosing(follow(actor, session, after=after)) as updates:
        async for update in updates:
            if isinstance(update, Delta):
                # No id, so that a client's Last-Event-ID always names a stored event.
                yield _frame({"type": "delta", "data": {"kind": update.kind, "text": update.text}})
            else:
                frames = [f"id: {event.seq}\n{_frame(output.to_representation(event))}" for event in update.events]
                if children:
                    # Before a closing status, so that a client which stops there has heard of all that came first.
                    closes = bool(update.events) and update.events[-1].type == StatusChanged.type
                    frames.insert(len(frames) - closes, await in_thread(_child_frames, session, announced))
                yield "".join(frames) or KEEP_ALIVE


def _child_frames(session: Session, announced: dict[str, int]) -> str:
    """A frame for each session below this one whose log has grown since `announced`, which is brought up to date."""
    tree = Session.objects.of(session.team_id).filter(root_id=session.root_id, depth__gt=session.depth)
    frames, above = [], {session.pk}
    for row in tree.order_by("depth", "created_at").values("id", "parent", "subagent", "last_seq"):
        if row["parent"] in above:
            above.add(row["id"])
            if row["last_seq"] > announced.get(row["id"], 0):
                announced[row["id"]] = row["last_seq"]
                frames.append(_frame({"type": "child", "data": row}))
    return "".join(frames)


def _frame(payload: dict[str, Any]) -> str:
    return f"event: {payload['type']}\ndata: {json.dumps(payload, separators=(',', ':'))}\n\n"
