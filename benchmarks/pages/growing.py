"""Makes a team large. Rows are written directly, since running 100,000 sessions would take an hour."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import cycle, islice

from django.db import connection, transaction
from django.utils import timezone

from agents.repositories.connection import github_connect
from agents.repositories.services import repository_add
from agents.usage.days import days_add
from agents.usage.models import Tally, Trimming, UsageRecord
from agents.usage.tallies import tree_scope
from retinue.core.ids import new_id
from runners.sessions.models import Session
from runners.sessions.services import session_create
from runners.worker.models import Runner
from skills.catalog import skill_list
from skills.sets import publish_catalog
from subagents.catalog import subagent_create, subagent_list
from teams.models import AuditEntry
from tests.fixtures.repositories import SHOP, TOKEN
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import stored_skill
from tests.fixtures.teams import create_person
from tests.frontend.sessions.logs import asked, called, finished_session, replied
from tests.isolation import things
from tests.servers.model import call, say

SESSIONS, EVENTS, SKILLS, SUBAGENTS, PEOPLE = 100_000, 5_000, 500, 50, 20
# All of it falls into one month, which the usage pages are asked for.
MONTH = (datetime.now(UTC).replace(day=1) - timedelta(days=1)).replace(day=1, hour=0)
MODELS = ("anthropic/claude-sonnet-4-5", "anthropic/claude-haiku-4-5")
SUBAGENT = {"description": "Does one thing.", "instructions": "Do it."}
# The name of whatever a timed write adds, and the next one removes.
SPARE = "spare"


def grow(owner):
    team, runner_id = owner.team, Runner.objects.create(id="earlier", seen_at=timezone.now()).pk
    with transaction.atomic():
        people = [create_person(f"person{number}", team=team, role="member") for number in range(PEOPLE)]
        for number in range(SKILLS - skill_list(actor=owner).count()):
            stored_skill(team, f"skill-{number}")
        publish_catalog(team.pk)
        if not subagent_list(actor=owner).filter(name=SPARE).exists():
            subagent_create(actor=owner, name=SPARE, **SUBAGENT)
        for number in range(SUBAGENTS - subagent_list(actor=owner).count()):
            subagent_create(actor=owner, name=f"agent-{number}", **SUBAGENT)
        _add_sessions(team, people, runner_id)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have


def changed_session(actor, model):
    """Needs a worker. It has edited a repository's file."""
    github_connect(actor=actor, token=TOKEN)
    repository_add(actor=actor, repository=SHOP)
    model.script("Fix the total", call("edit", path="cart.py", old_text="max", new_text="sum"), say("Fixed."))
    session = session_create(actor=actor, prompt="Fix the total", repository=SHOP)
    completed = Session.objects.of(actor.team_id).filter(pk=session.pk, status="completed")
    return eventually(completed.first, seconds=60)


def short_session(actor):
    return Session.objects.of(actor.team_id).get(pk=things.session_id(actor))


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
    spent = {"team_id": team.pk, "input_tokens": 40_000, "output_tokens": 900, "cost": Decimal("0.07")}
    sessions, records, tallies, trimmings, entries = [], [], [], [], []
    for number in range(SESSIONS):
        pk, is_child, person = new_id(), number % 5 == 4, people[number // 5 % PEOPLE]
        root_id = sessions[-1]["id"] if is_child else pk
        at = connection.ops.adapt_datetimefield_value(MONTH + timedelta(days=27 * number / SESSIONS))
        facts = {"root_id": root_id, "created_at": at, "model": MODELS[is_child]}
        session = facts | {"id": pk, "title": f"Task {number}", "starter_id": person.pk, "started_by": person.email}
        session["status"], session["workspace_id"] = "failed" if number % 1000 == 0 else "completed", root_id
        record = facts | {"session_id": pk, "user_id": person.pk}
        if is_child:
            session |= {"parent_id": root_id, "depth": 1, "subagent": "explore"}
            record |= {"subagent": "explore", "instead_of": MODELS[0]}
            trimmings.append({"created_at": at})
            entries.append({"actor": person.email, "target": pk})
        else:
            tallies.append({"scope": tree_scope(pk)})
        sessions.append(session)
        records.append(record)

    first = Session.objects.of(team.pk).first()
    done = {"result": "Done, and tested. " * 20, "last_seq": 9, "runner_id": runner_id}
    cached = {"cache_read_tokens": 30_000, "cache_write_tokens": 2_000, "cache_saving": Decimal("0.08")}
    _insert_like(Session(snapshot_id=first.snapshot_id, model_choice=first.model_choice, **done, **spent), sessions)
    _insert_like(UsageRecord(purpose="turn", account="team", tallied=True, **cached, **spent), records)
    _insert_like(Tally(team_id=team.pk, tokens=40_900, cost=spent["cost"]), tallies)
    _insert_like(Trimming(team_id=team.pk, model=MODELS[0], removed_bytes=9_000), trimmings)
    _insert_like(AuditEntry(team_id=team.pk, action="session.deleted"), entries)
    days_add(team.pk, UsageRecord.objects.of(team.pk).filter(account="team", tallied=True, purpose="turn"))


def _insert_like(example, differences):
    """A row for each dictionary of columns. Making a model of each would take most of the run."""
    fields = [field for field in example._meta.concrete_fields if not field.db_returning]
    usual = {field.column: field.get_db_prep_save(field.pre_save(example, True), connection) for field in fields}
    table, columns = example._meta.db_table, ", ".join(map(connection.ops.quote_name, usual))
    rows = (tuple((usual | each).values()) for each in differences)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL session_replication_role = replica")  # skips the foreign keys' checks
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(usual))})", rows)
