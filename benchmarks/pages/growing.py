"""Makes a team large. Rows are written directly, since running 100,000 sessions would take an hour."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import cycle, islice

from django.db import connection, transaction

from agents.usage import tallies
from agents.usage.models import Trimming, UsageRecord
from retinue.core import prepared
from retinue.core.ids import new_id
from runners.sessions.models import Session
from skills.sets import publish_catalog
from subagents.catalog import subagent_create
from teams.models import AuditEntry
from tests.fixtures.skills import stored_skill
from tests.fixtures.teams import create_person
from tests.frontend.sessions.logs import asked, called, finished_session, replied

SESSIONS, EVENTS, SKILLS, SUBAGENTS, PEOPLE = 100_000, 5_000, 500, 50, 20
# All of it falls into one month, which the usage pages are asked for.
MONTH = (datetime.now(UTC).replace(day=1) - timedelta(days=1)).replace(day=1, hour=0)
MODELS = ("anthropic/claude-sonnet-4-5", "anthropic/claude-haiku-4-5")


def grow(owner, runner_id):
    team = owner.team
    with transaction.atomic():
        people = [create_person(f"person{number}", team=team, role="member") for number in range(PEOPLE)]
        for number in range(SKILLS - 1):
            stored_skill(team, f"skill-{number}")
        publish_catalog(team.pk)
        for number in range(SUBAGENTS - 1):
            subagent_create(actor=owner, name=f"agent-{number}", description="Does one thing.", instructions="Do it.")
        _add_sessions(team, people, runner_id)
    tallies.fold_all()
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # as autovacuum would have


def long_session(actor):
    """Turns of 20 calls each."""
    steps = [
        *called("read", {"path": "shop/cart.py"}, "def total(prices):\n    return sum(prices)\n" * 20),
        *called("bash", {"command": "pytest -q"}, "12 passed in 0.31s"),
    ]
    turn = [*asked("Go on."), *steps * 10, *replied("The tests **pass** now.\n\n- One change\n- Another")]
    return finished_session(actor, islice(cycle(turn), EVENTS), prompt="A long one")


def _add_sessions(team, people, runner_id):
    """Each has a usage record, every fifth is a child, and every fifth has a trimming and an audit entry."""
    first = Session.objects.of(team.pk).first()
    shared = {"team_id": team.pk, "snapshot_id": first.snapshot_id, "model_choice": first.model_choice}
    tokens = {"input_tokens": 40_000, "output_tokens": 900, "cost": Decimal("0.07")}
    cached = {"cache_read_tokens": 30_000, "cache_write_tokens": 2_000, "cache_saving": Decimal("0.08")}
    for start in range(0, SESSIONS, 1000):
        sessions, records, trimmings, entries = [], [], [], []
        for number in range(start, start + 1000):
            pk, is_child, person = new_id(), number % 5 == 4, people[number // 5 % PEOPLE]
            root_id = sessions[-1].pk if is_child else pk
            at = MONTH + timedelta(days=27 * number / SESSIONS)
            facts = {"root_id": root_id, "created_at": at, "model": MODELS[is_child], **tokens}
            session = Session(id=pk, starter_id=person.pk, started_by=person.email, **shared, **facts)
            session.title, session.result, session.last_seq = f"Task {number}", "Done, and tested. " * 20, 9
            session.status, session.runner_id = "failed" if number % 1000 == 0 else "completed", runner_id
            record = UsageRecord(team_id=team.pk, session_id=pk, user_id=person.pk, purpose="turn", **facts, **cached)
            record.account = "team"
            if is_child:
                session.parent_id, session.depth, record.instead_of = root_id, 1, MODELS[0]
                session.subagent = record.subagent = "explore"
                trimmings.append(Trimming(team_id=team.pk, created_at=at, model=MODELS[0], removed_bytes=9_000))
                entries.append(AuditEntry(team_id=team.pk, actor=person.email, action="session.deleted", target=pk))
            sessions.append(session)
            records.append(record)
        for rows in (sessions, records, trimmings, entries):
            prepared.insert(*rows)
