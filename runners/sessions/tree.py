"""Reading the sessions below a session."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Left

from retinue.core import prepared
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
    branches: tuple[Branch, ...]

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def total_cost(self) -> Decimal | None:
        return _sum([self.cost], self.branches)


def children_of(session: Session) -> QuerySet[Session]:
    return Session.objects.of(session.team_id).filter(parent_id=session.pk)


def children_at_work(session: Session) -> list[Session]:
    return prepared.fetch(
        lambda team, pk: Session.objects.of(team).filter(parent_id=pk).exclude(status__in=ENDED),
        session.team_id,
        session.pk,
    )


def at_work_below(session: Session) -> list[Session]:
    """Its children at work, and the sessions that a message has set to work again below those that have ended."""
    tree = Session.objects.of(session.team_id).filter(root_id=session.root_id, depth__gt=session.depth)
    reached, found = {session.pk}, []
    for each in tree.order_by("depth").only("team_id", "root_id", "parent_id", "status"):
        if each.parent_id in reached and each.has_ended:
            reached.add(each.pk)
        elif each.parent_id in reached:
            found.append(each)
    return found


def branches_of(sessions: Collection[Session]) -> dict[str, tuple[Branch, ...]]:
    """The children of each of one team's sessions, oldest first, in one query."""
    # A session that has done nothing yet has no children, and most that are asked about have only just been made.
    started = [session for session in sessions if session.last_seq]
    rows: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in _rows_below(started):
        rows[row.pop("parent_id")].append(row)

    def grow(session_id: str) -> tuple[Branch, ...]:
        return tuple(Branch(**row, branches=grow(row["id"])) for row in rows[session_id])

    return {session.pk: grow(session.pk) for session in sessions}


def _rows_below(sessions: list[Session]) -> list[dict[str, Any]]:
    roots = {session.root_id for session in sessions}
    if len(roots) == 1:  # as for a client that polls
        return prepared.fetch(lambda team, root: _branch_rows(team, [root]), sessions[0].team_id, sessions[0].root_id)
    return list(_branch_rows(sessions[0].team_id, roots)) if roots else []


def _branch_rows(team_id: int, root_ids: Collection[str]) -> QuerySet[Session, Any]:
    children = Session.objects.of(team_id).filter(root_id__in=root_ids, depth__gt=0).order_by("created_at")
    excerpt = Left(Coalesce("error", "result"), EXCERPT_LENGTH)
    rows: QuerySet[Session, Any] = children.values("parent_id", *_COLUMNS, excerpt=excerpt)
    return rows


def total_cost(session: Session, branches: Collection[Branch]) -> Decimal | None:
    return _sum([session.cost, session.aside_cost], branches)


def _sum(own: list[Decimal | None], branches: Collection[Branch]) -> Decimal | None:
    """None, for unknown, if any part is."""
    parts = [*own, *(branch.total_cost for branch in branches)]
    return None if None in parts else sum(filter(None, parts), Decimal(0))


def total_costs(sessions: Collection[Session]) -> dict[str, Decimal | None]:
    """What each session has cost together with everything below it."""
    branches = branches_of(sessions)
    return {session.pk: total_cost(session, branches[session.pk]) for session in sessions}
