"""Reading the sessions below a session."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Left

from runners.sessions.models import Session
from runners.sessions.states import ENDED

EXCERPT_LENGTH = 300
_COLUMNS = ("id", "subagent", "title", "status", "waiting_for", "model", "model_reason", "cost")


@dataclass(frozen=True)
class Branch:
    """A child session as it stands, with its own children."""

    id: str
    subagent: str
    title: str
    status: str
    waiting_for: str | None
    model: str
    model_reason: str
    cost: Decimal | None
    excerpt: str | None  # of its error, or else of its last answer
    branches: tuple["Branch", ...]

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def total_cost(self) -> Decimal | None:
        return total_cost(self.cost, self.branches)


def children_of(session: Session) -> QuerySet[Session]:
    return Session.objects.of(session.team_id).filter(parent_id=session.pk)


def children_at_work(session: Session) -> QuerySet[Session]:
    return children_of(session).exclude(status__in=ENDED)


def branches_of(sessions: Collection[Session]) -> dict[str, tuple[Branch, ...]]:
    """The children of each of one team's sessions, oldest first, in one query."""
    # A session that has done nothing yet has no children, and most that are asked about have only just been made.
    started = [session for session in sessions if session.last_seq]
    rows: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    if started:
        trees = Session.objects.of(started[0].team_id).filter(root_id__in={session.root_id for session in started})
        children = trees.filter(depth__gt=0).order_by("created_at")
        for row in children.values("parent_id", *_COLUMNS, excerpt=Left(Coalesce("error", "result"), EXCERPT_LENGTH)):
            rows[row["parent_id"]].append({name: value for name, value in row.items() if name != "parent_id"})

    def grow(session_id: str) -> tuple[Branch, ...]:
        return tuple(Branch(**row, branches=grow(row["id"])) for row in rows[session_id])

    return {session.pk: grow(session.pk) for session in sessions}


def total_cost(own: Decimal | None, branches: Collection[Branch]) -> Decimal | None:
    """None, for unknown, if any part is."""
    parts = [own, *(branch.total_cost for branch in branches)]
    return None if None in parts else sum(filter(None, parts), Decimal(0))


def total_costs(sessions: Collection[Session]) -> dict[str, Decimal | None]:
    """What each session has cost together with everything below it."""
    branches = branches_of(sessions)
    return {session.pk: total_cost(session.cost, branches[session.pk]) for session in sessions}
