"""The database goes away, or the disk fills up."""

import errno
import os
from pathlib import Path

import psycopg
import pytest
from django.db import connection

from runners.worker.contact import Contact
from runners.worker.models import Runner
from tests.fixtures.server import RETINUE, needs_postgresql
from tests.fixtures.sessions import TeamApi, eventually
from tests.servers.model import call, held, say


@needs_postgresql
def test_no_request_fails_on_a_connection_that_the_database_has_closed(api):
    api.get("/sessions").raise_for_status()
    connection.close()
    with psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True) as admin:
        ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        assert admin.execute(ending, [connection.settings_dict["NAME"]]).fetchall()

    assert [api.get("/sessions").status_code for _ in range(3)] == [200] * 3


@needs_postgresql
def test_a_runner_beats_while_every_pooled_connection_is_taken(worker):
    before, pool = Runner.objects.get().seen_at, connection.pool
    taken = [pool.getconn() for _ in range(pool.max_size - 1)]
    try:
        eventually(lambda: Runner.objects.get().seen_at > before, seconds=5)
    finally:
        for each in taken:
            pool.putconn(each)


def test_a_runner_that_was_cut_off_gives_the_others_a_lease_to_come_back(monkeypatch, settings):
    now = 0
    monkeypatch.setattr("runners.worker.contact.monotonic", lambda: now)
    contact, steady = Contact(), {}

    for now in range(40):
        if now % 2 == 0 and not 4 < now < 20:
            contact.note_beat()
        steady[now] = contact.is_steady

    assert [second for second in steady if not steady[second]] == list(range(10, 20 + settings.RETINUE_LEASE_SECONDS))


def test_a_page_says_that_the_disk_is_full(client_as, team, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    client = client_as("member")
    client.raise_request_exception = False
    monkeypatch.setattr("frontend.views.actor_for_user", full)

    page = client.get(f"/t/{team.slug}/memory/", follow=True)

    assert (page.status_code, "disk is full" in page.text) == (503, True)


@pytest.mark.skipif("TEST_DATABASE_URL" in os.environ, reason="the embedded database is what fills up")
def test_a_full_disk_is_refused_in_words_and_work_goes_on_once_there_is_room(installation, model, tmp_path):
    installation.output("team", "create", "acme", "--owner", "owner@example.com")
    key = installation.output("key", "create", "acme")
    small = tmp_path / "small"
    small.mkdir()
    # The server alone sees a disk of 32 MiB there, with a copy of the data folder on it.
    installation.command = [
        *("bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--size", str(32 << 20), "--tmpfs", str(small)),
        *("sh", "-c", f'cp -a {installation.data_dir}/. {small} && echo "pid $$" && exec "$@"', "sh", RETINUE),
    ]
    server = installation.up(RETINUE_DATA_DIR=str(small), RETINUE_SANDBOX_MIN_FREE_DISK_MB="1")
    filler = Path("/proc", server.wait_for(r"pid (\d+)")[1], "root", *small.parts[1:], "filler")
    api = TeamApi(installation.url, "acme", key)
    reply = held(call("bash", command="cat kept"))
    model.script("Go", call("bash", command="echo still here > kept"), reply, say("Finished."))
    session_id = api.start("Go")
    reply.wait_arrived()
    acknowledged = api.events(session_id)

    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(32 << 20))
    refusal = eventually(lambda: (each := api.post("/sessions", json={"prompt": "x" * 100_000})).is_error and each)
    reply.release()

    assert (refusal.status_code, "disk is full" in refusal.text) == (503, True)
    assert api.events(session_id)[: len(acknowledged)] == acknowledged
    filler.unlink()
    assert api.wait(session_id)["result"] == "Finished."
    assert api.results(session_id)[-1]["text"].strip() == "still here"
    assert api.run("Another")["status"] == "completed"
