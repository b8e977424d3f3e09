from datetime import timedelta

import pytest
from django.utils import timezone

from runners.models import Event, Runner, Session, Snapshot
from runners.sessions import events, inbox, scheduling, snapshot
from runners.sessions.journal import Journal, LeaseLost, Rest
from runners.sessions.services import session_cancel, session_create, session_delete, session_send
from runners.sessions.states import Mode, Status, WaitingFor
from teams.members import member_remove

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture(autouse=True)
def _two_runners(db):
    for name in ("one", "two"):
        Runner(id=name, seen_at=timezone.now()).save()


@pytest.fixture
def start(actor_as):
    return lambda who="member": session_create(actor=actor_as(who), prompt="Go")


def claim(runner_id="one"):
    return scheduling.claim_next(runner_id)


def test_a_free_slot_goes_to_the_team_with_the_fewest_running(start):
    first, second, _ = start(), start(), start()
    latecomer = start("outsider")

    assert [claim(), claim(), claim()] == [first, latecomer, second]


def test_work_over_a_teams_cap_waits_and_stays_out_of_the_broker(start, settings, django_capture_on_commit_callbacks):
    settings.RETINUE_TEAM_CONCURRENCY = 2
    with django_capture_on_commit_callbacks() as callbacks:
        sessions = [start() for _ in range(4)]

    assert sum(getattr(callback, "func", None) is scheduling.wake for callback in callbacks) == 2
    running = [claim(), claim("two")]
    assert (running, claim(), scheduling.startable("one")) == (sessions[:2], None, 0)

    journal = Journal(running[0])
    journal.take_mail()
    journal.release(Rest(Status.COMPLETED))
    assert claim() == sessions[2]


def test_a_worker_that_lost_its_lease_cannot_write(start):
    start()
    paused = Journal(claim())
    Session.unscoped.update(due_at=timezone.now())
    scheduling.requeue_due()
    scheduling.renew("one", [paused.session.pk])

    paused.add(events.StatusChanged(status=Status.RUNNING))
    with pytest.raises(LeaseLost):
        paused.commit()
    with pytest.raises(LeaseLost):
        paused.release(Rest(Status.COMPLETED))

    assert not Event.unscoped.exists()
    assert Session.unscoped.values_list("status", "due_at").get() == (Status.QUEUED, None)


def test_releasing_the_lease_rechecks_the_inbox(start, actor_as):
    session = start()
    journal = Journal(claim())
    journal.take_mail()
    journal.commit()

    session_send(actor=actor_as("member"), session=session, text="One more thing")
    journal.release(Rest(Status.COMPLETED))

    assert claim() == session


def test_a_cancel_outlasts_the_worker_that_read_it(start, actor_as):
    session = start()
    killed = Journal(claim())
    session_cancel(actor=actor_as("member"), session=session)
    killed.take_mail()
    killed.commit()
    scheduling.requeue_orphans("one")
    session_send(actor=actor_as("member"), session=session, text="Something else")

    journal = Journal(claim())
    assert journal.take_mail()
    journal.release(Rest(Status.CANCELLED))

    journal = Journal(claim())
    assert not journal.take_mail()
    assert journal.history.messages[-1].text == "Something else"


def test_a_follow_up_sent_after_a_cancel_does_not_wait_behind_the_cancelled_work(start, actor_as):
    session = start()
    journal = Journal(claim())
    session_cancel(actor=actor_as("member"), session=session)
    for text in ("Do this instead", "And then this"):
        session_send(actor=actor_as("member"), session=session, text=text, mode=Mode.QUEUE)
    journal.release(Rest(Status.QUEUED))

    journal = Journal(claim())
    journal.take_mail()
    journal.take_mail()

    assert [message.text for message in journal.history.messages] == ["Go", "Do this instead"]


def test_a_wait_that_is_over_leaves_no_error(start):
    start()
    journal = Journal(claim())
    journal.take_mail()
    journal.release(Rest(Status.WAITING, WaitingFor.BUDGET, timezone.now(), error="The budget is reserved."))
    scheduling.requeue_due()

    assert claim().error is None


def test_a_session_follows_its_workspace_until_that_runner_is_silent(start):
    start()
    first = claim("one")
    Journal(first).release(Rest(Status.QUEUED))
    assert claim("two") is None

    Runner.objects.filter(id="one").update(seen_at=timezone.now() - timedelta(minutes=1))
    session = claim("two")

    assert session.workspace_id != first.workspace_id


def test_removing_a_member_stops_the_sessions_they_started(start, actor_as, person):
    theirs, others = start("member"), start("admin")

    member_remove(actor=actor_as("owner"), membership_id=person("member").memberships.get().pk)

    assert dict(Session.unscoped.values_list("pk", "status")) == {theirs.pk: "cancelled", others.pk: "queued"}


def test_a_snapshot_stays_exactly_as_long_as_a_session_uses_it(start, actor_as):
    session = start()
    snapshot.collect_unused()
    assert Snapshot.unscoped.count() == 1

    session_delete(actor=actor_as("member"), session=session)
    snapshot.collect_unused()
    assert not Snapshot.unscoped.exists()


def test_news_does_not_cut_short_the_pause_that_a_provider_asked_for(start):
    session, news = start(), events.Recorded(kind="tasks.changed")
    journal = Journal(claim())
    journal.take_mail()

    inbox.send_news(session, news)
    journal.release(Rest(Status.WAITING, WaitingFor.PROVIDER, timezone.now() + timedelta(minutes=1)))
    inbox.send_news(session, news)

    assert claim() is None
