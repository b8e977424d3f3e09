"""Turns a session's updates into HTML for one viewer. Each fragment replaces the element with its id."""

from typing import Any

from django.template.loader import render_to_string

from agents.llm.messages import Delta
from frontend.sessions.draft import Draft
from frontend.sessions.steps import Step, templates_in
from frontend.sessions.transcript import Transcript, Turn
from retinue.core.database import in_thread_once
from runners.sessions import tree
from runners.sessions.access import can_steer
from runners.sessions.events import AssistantSaid, Retrying, StatusChanged, UserSaid
from runners.sessions.follow import Progress
from runners.sessions.models import Event, Session
from runners.sessions.states import Status
from teams.access import Actor

# The parts of the page that show the session as it stands.
REGIONS = ("heading", "action", "controls")
_END_A_DRAFT = (AssistantSaid.type, Retrying.type, StatusChanged.type)


def page_context(actor: Actor, session: Session, transcript: Transcript, unread: list[UserSaid]) -> dict[str, Any]:
    children = tree.branches_of([session])[session.pk]
    return {
        "actor": actor,
        "session": session,
        "children": children,
        "total_cost": tree.total_cost(session, children),
        "turns": transcript.turns,
        "last_turn": transcript.turns[-1] if transcript.turns else None,
        "unread": unread,
        "can_steer": can_steer(actor, session),
        "pending": list(templates_in("pending").values()),
        "panels": list(templates_in("panels").values()),
    }


class LiveView:
    """The viewer has every event up to `seen`. Those are replayed only to rebuild the turn in progress."""

    def __init__(self, session_id: str, seen: int) -> None:
        self._session_id = session_id
        self._seen = seen
        self._transcript = Transcript()
        self._draft: Draft | None = None
        self._regions: dict[str, str] = {}
        self._children: frozenset[tree.Branch] = frozenset()

    async def on_delta(self, delta: Delta) -> dict[str, Any] | None:
        if delta.kind != "text":
            return None
        self._draft = self._draft or Draft(self._session_id)
        return {"html": await self._draft.add(delta.text)}

    async def on_progress(self, progress: Progress) -> dict[str, Any]:
        """Answers even when nothing changed, which tells the page that its socket is alive."""
        changed = self._take(progress.events)
        actor, steers = progress.actor, can_steer(progress.actor, progress.session)
        if progress.session.status in (Status.QUEUED, Status.RUNNING):
            # Changes come quickly now, so one rendering serves all who have the same rights.
            actor = Actor(team=actor.team, role=actor.role)
        start = self._transcript.turns[-1].seq if self._transcript.turns else 0
        parts = tuple(part.seq if isinstance(part, Turn) else part.id for part in changed)
        alike = (progress.reading, actor.user, actor.role, steers, start, self._seen, parts, self._children)
        html, regions, self._children = await in_thread_once(alike, self._render, progress, changed, actor, steers)
        html += "".join(region for name, region in regions.items() if region != self._regions.get(name))
        self._regions = regions
        if self._draft and any(event.type in _END_A_DRAFT for event in progress.events):
            self._draft = None
            html += '<div id="draft" class="draft"></div>'
        del self._transcript.turns[:-1]
        return {"html": html, "resume": {"start": start, "seen": self._seen}}

    def _take(self, events: list[Event]) -> dict[Turn | Step, Turn]:
        """What the events change for this viewer, each with the turn that was then the last."""
        changed: dict[Turn | Step, Turn] = {}
        for event in events:
            parts = self._transcript.add(event)
            if event.seq > self._seen:
                self._seen = event.seq
                for part in parts:
                    changed[part] = self._transcript.turns[-1]
        return changed

    def _render(
        self, progress: Progress, changed: dict[Turn | Step, Turn], actor: Actor, steers: bool
    ) -> tuple[str, dict[str, str], frozenset[tree.Branch]]:
        """The changed parts and children as HTML, every region by name, and the children as they now stand."""
        context = page_context(actor, progress.session, self._transcript, progress.unread)
        context["can_steer"] = steers
        html: list[str] = [
            render_to_string("sessions/turn.html", context | {"turn": part})
            if isinstance(part, Turn)
            else render_to_string(part.template, context | {"turn": turn, "step": part})
            for part, turn in changed.items()
            if isinstance(part, Turn) or turn not in changed
        ]
        children = frozenset(context["children"])
        html += [render_to_string("sessions/child.html", context | {"child": new}) for new in children - self._children]
        regions: dict[str, str] = {name: render_to_string(f"sessions/regions/{name}.html", context) for name in REGIONS}
        for slot in context["pending"] + context["panels"]:
            regions[slot] = render_to_string("sessions/regions/slot.html", context | {"slot": slot})
        return "".join(html), regions, children
