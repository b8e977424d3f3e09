"""Credentials in real `retinue` processes."""

import base64
import re
from contextlib import closing

import httpx2
import psycopg
import pytest
import redis
from psycopg import sql

from tests.fixtures.providers import KEY
from tests.fixtures.server import ON_POSTGRESQL, needs_postgresql
from tests.fixtures.sessions import TeamApi, eventually
from tests.fixtures.teams import PASSWORD
from tests.servers.model import call, fail, held, say


class Dashboard(httpx2.Client):
    """The owner of a new team, signed in. `seen` keeps every page."""

    def __init__(self, installation):
        super().__init__(base_url=f"{installation.url}/t/acme", follow_redirects=True, timeout=60, verify=False)
        self.seen = []
        self.event_hooks["response"] = [lambda response: self.seen.append(response.read())]
        link = installation.output("team", "create", "acme", "--owner", "owner@example.com")
        self.get(link)
        self.submit(link, name="Owner", password=PASSWORD)
        self.api = TeamApi(installation.url, "acme", installation.output("key", "create", "acme"))

    def submit(self, url, **fields):
        return self.post(url, data={**fields, "csrfmiddlewaretoken": self.cookies["csrftoken"]}).raise_for_status()


def stored_bytes(installation):
    """The data folder, the logs and, where they are servers, the database."""
    found = [path.read_bytes() for path in installation.folder.rglob("*") if path.is_file()]
    if ON_POSTGRESQL:
        with psycopg.connect(installation.env["DATABASE_URL"]) as database:
            for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
                rows = database.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier(table))).fetchall()
                found.append(repr(rows).encode())
    return found


@pytest.fixture
def broker_traffic(installation):
    """Returns all that was sent to Redis, with Celery's base64 bodies decoded. The embedded broker has no wire."""
    if not ON_POSTGRESQL:
        yield list
        return
    url = installation.env["REDIS_URL"]
    with redis.from_url(url) as watcher, watcher.monitor() as monitor, redis.from_url(url) as client:

        def drain():
            client.echo("the end")
            sent = "\n".join(iter(lambda: monitor.next_command()["command"], "ECHO the end"))
            bodies = re.findall(r'"body": "([\w+/=]+)"', sent)
            assert bodies
            return [sent.encode(), *map(base64.b64decode, bodies)]

        yield drain


def test_a_planted_key_is_found_nowhere(installation, vendor, broker_traffic):
    installation.up(RETINUE_ALLOWED_NETWORKS="127.0.0.1/32", RETINUE_LOG_LEVEL="DEBUG")
    vendor.script("Look", call("bash", command="env; cat /proc/1/environ"), say("Nothing."))
    vendor.script("Quote", fail(401, times=None, message=f"Incorrect API key provided: {KEY}"))
    with closing(Dashboard(installation)) as owner, owner.api as api:
        vendor.key = "not yet"
        assert "refused" in owner.submit("/agent/models/openai/", key=KEY, address=vendor.url).text
        vendor.key = KEY
        owner.submit("/agent/models/openai/", key=KEY, address=vendor.url)
        owner.submit("/agent/models/", model="openai/gpt-6-luna", thinking="low")
        assert installation.run("master-key", "rotate").returncode == 0
        owner.submit("/usage/", month_dollars="10")
        sessions = [api.run("Look around"), api.run("Quote the key")]
        assert [session["status"] for session in sessions] == ["completed", "failed"]

        pages = ["/agent/models/", "/agent/models/openai/", "/usage/", "/usage/export/", "/settings/audit/"]
        for page in pages + [f"/sessions/{session['id']}/" for session in sessions]:
            owner.get(page).raise_for_status()
        replies = repr([sessions, *(api.events(session["id"]) for session in sessions)]).encode()

    sent_to_model = [request.raw for request in vendor.requests]
    places = [*stored_bytes(installation), *broker_traffic(), *owner.seen, replies, *sent_to_model]
    assert any(b"Quote the key" in place for place in stored_bytes(installation))
    assert not [place[:200] for place in places if KEY[:-4].encode() in place]

    installation.process.stop()
    refused = installation.run("up", "--port", "0", RETINUE_MASTER_KEYS="another-installations-key-" * 2)
    assert (refused.returncode, "master keys do not match" in refused.stderr) == (1, True)


def test_a_login_survives_a_restart(installation, subscription):
    login = subscription("github-copilot")
    installation.env |= login.variables
    installation.up()
    with closing(Dashboard(installation)) as owner:
        waiting = owner.submit("/agent/models/github-copilot/login/").url
        eventually(lambda: login.polls)
        installation.process.stop()
        login.approved = True
        installation.up()
        eventually(lambda: "GitHub Copilot is connected" in owner.get(waiting).text)

    places = stored_bytes(installation) + owner.seen
    assert not [secret for secret in login.issued for place in places if secret.encode() in place]


@needs_postgresql
def test_five_sessions_on_two_workers_share_one_refresh(installation, subscription):
    login = subscription("chatgpt")
    login.approved = True
    installation.env |= login.variables | {"RETINUE_CONCURRENCY": "3"}
    installation.up("web")
    installation.worker("one")
    installation.worker("two")
    first = held(call("bash", command="true"))
    login.model.script("Work", first, say("Done."))
    with closing(Dashboard(installation)) as owner, owner.api as api:
        waiting = owner.submit("/agent/models/chatgpt/login/").url
        eventually(lambda: "is connected" in owner.get(waiting).text)
        owner.submit("/agent/models/", model="chatgpt/gpt-6.2-sol", thinking="low")
        sessions = [api.start("Work") for _ in range(5)]
        # Neither worker can hold all five, so both meet the dead token.
        first.wait_arrived(5, timeout=60)
        login.access_token = None
        first.release()

        assert [api.wait(session)["status"] for session in sessions] == ["completed"] * 5
    assert login.refreshes == 1
