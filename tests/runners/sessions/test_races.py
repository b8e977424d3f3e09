"""Changes to one tree that meet. Only PostgreSQL has row locks; SQLite runs one transaction at a time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from agents.providers.selection import Resolution
from runners.models import Runner, Session
from runners.sessions import inbox, scheduling
from runners.sessions.children import Terms, child_start
from runners.sessions.erasing import erase_deleted_teams
from runners.sessions.journal import Journal, LeaseLost
from runners.sessions.services import session_create, session_delete
from teams.deletion import team_delete
from tests.fixtures.server import needs_postgresql
from tests.fixtures.sessions import eventually


@pytest.fixture
def root(transactional_db, model, actor_as):
    """It runs on the runner "one", and has a queued child."""
    for name in ("one", "two"):
        Runner(id=name, seen_at=timezone.now()).save()
    session_create(actor=actor_as("member"), prompt="Go")
    root = scheduling.claim_next("one")
    terms = Terms(subagent="scout", read_only=True, parallel_limit=4, turn_limit=9, minute_limit=9)
    child_start(root, key="key", prompt="Look", terms=terms, model=Resolution(root.snapshot.configuration.model, ""))
    return root


def silence(runner_id):
    Runner.objects.filter(id=runner_id).update(seen_at=timezone.now() - timedelta(minutes=1))


def elsewhere(work):
    def run():
        try:
            return work()
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(run)


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


@needs_postgresql
@pytest.mark.parametrize("with_its_team", [False, True])
def test_a_tree_is_deleted_while_a_child_writes(root, actor_as, with_its_team):
    journal, actor = Journal(scheduling.claim_next("one")), actor_as("member")
    journal.take_mail()
    if with_its_team:
        team_delete(actor=actor_as("owner"), slug=actor.team.slug)

    with transaction.atomic():
        journal.commit()
        deletion = elsewhere(
            erase_deleted_teams if with_its_team else lambda: session_delete(actor=actor, session=root)
        )
        eventually(someone_waits_for_a_lock)

    deletion.result()
    assert not Session.unscoped.exists()


@needs_postgresql
def test_taking_over_a_child_does_not_deadlock_with_a_change_to_its_tree(root):
    silence("one")

    with transaction.atomic():
        inbox.lock_tree(root)
        takeover = elsewhere(lambda: scheduling.claim_next("two"))
        eventually(lambda: takeover.done() or someone_waits_for_a_lock())
        inbox.locked(Session.unscoped.get(parent=root))

    assert (takeover.result() or scheduling.claim_next("two")).parent == root


def test_nothing_goes_on_in_a_workspace_that_has_moved(root):
    left_behind = Journal(root)
    silence("one")
    child = scheduling.claim_next("two")

    left_behind.take_mail()
    with pytest.raises(LeaseLost):
        left_behind.commit()
    assert scheduling.claim_next("two").workspace_id == child.workspace_id
