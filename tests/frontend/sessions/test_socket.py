import json
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from frontend.sessions.consumers import GONE
from frontend.sessions.draft import Draft
from retinue.core import eventloop
from runners.sessions.events import RequestOpened
from runners.sessions.journal import Journal
from runners.sessions.models import Session
from runners.sessions.services import session_delete
from tests.fixtures.teams import create_person
from tests.frontend.sessions.logs import address, asked, called, finished_session, replied


@pytest.fixture
def session(web, model, actor_as):
    turn = [*asked("First"), *called("bash", {"command": "early"}), *replied("One")]
    return finished_session(actor_as("member"), turn, asked("Second"), replied("Two"))


@pytest.fixture
def watch(web, session):
    @contextmanager
    def open_socket(client, *, origin=web, query=""):
        cookies = "; ".join(f"{name}={each.value}" for name, each in client.cookies.items())
        url = f"ws{web.removeprefix('http')}{address(session)}socket/?{query}"
        with connect(url, origin=origin, additional_headers={"Cookie": cookies}, proxy=None) as socket:
            yield socket

    return open_socket


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:  # noqa: PT012
        while True:
            socket.recv(10)
    return closed.value.rcvd.code


def test_a_viewer_gets_only_what_it_has_not_seen(watch, client_as, session):
    with watch(client_as("admin"), query="start=1&seen=5") as socket:
        message = json.loads(socket.recv(10))

    assert "Two" in message["html"]
    assert message["resume"] == {"start": 6, "seen": session.last_seq}
    with watch(client_as("admin"), query=f"start=6&seen={session.last_seq}") as socket:
        assert 'class="turn"' not in json.loads(socket.recv(10))["html"]


@pytest.mark.parametrize(
    ("who", "options"),
    [
        ("outsider", {}),
        ("anonymous", {}),
        ("member", {"origin": None}),
        ("member", {"origin": "https://example.com"}),
        ("member", {"origin": "http://127.0.0.1:1"}),
        ("member", {"query": "start=x"}),
    ],
)
def test_the_socket_is_refused(watch, client_as, who, options):
    with pytest.raises(InvalidStatus, match="403"), watch(client_as(who), **options):
        pass


def test_viewers_of_a_running_session_each_get_what_their_rights_allow(watch, client_as, team, session):
    def html_with(text, socket):
        return next(html for html in iter(lambda: json.loads(socket.recv(10))["html"], None) if text in html)

    reader = Client()
    reader.force_login(create_person("reader", team=team, role="member"))
    Session.objects.of(team.pk).update(status="running")
    journal = Journal(Session.objects.of(team.pk).get())
    with watch(client_as("member")) as starter, watch(reader) as other:
        starter.recv(10)
        other.recv(10)
        expires_at = timezone.now() + timedelta(hours=1)
        journal.add(RequestOpened(request_id="one", subject="tool", title="Run it?", expires_at=expires_at))
        journal.commit()

        assert 'value="approve"' in html_with("Run it?", starter)
        assert 'value="approve"' not in html_with("Run it?", other)


def test_deleting_the_session_closes_the_socket(watch, client_as, actor_as, session):
    with watch(client_as("member")) as socket:
        socket.recv(10)
        session_delete(actor=actor_as("admin"), session=session)
        assert close_code(socket) == GONE


def test_signing_out_closes_the_socket(watch, client_as, monkeypatch):
    monkeypatch.setattr("frontend.sessions.consumers.POLL_SECONDS", 0)
    monkeypatch.setattr("runners.sessions.follow.POLL_SECONDS", 0.05)
    client = client_as("member")
    with watch(client) as socket:
        socket.recv(10)
        client.logout()
        assert close_code(socket) == GONE


@pytest.mark.django_db
@given(st.lists(st.sampled_from(["word ", "\n\n", "\n```\n", "<i>", "long " * 300]), max_size=30))
def test_a_streamed_reply_loses_and_repeats_nothing(deltas):
    draft, blocks = Draft("session"), {}
    for delta in deltas:
        html = eventloop.submit(draft.add(delta)).result()
        assert "<i>" not in html
        if html.startswith("<span"):
            blocks[max(blocks)] += html
        else:
            for block in html.split('<div id="draft-')[1:]:
                number, _, rest = block.partition('"')
                blocks[int(number)] = f"<div{rest}"

    shown, written = strip_tags("".join(blocks.values())), "".join(deltas)
    assert [shown.count(word) for word in ("word", "long")] == [written.count(word) for word in ("word", "long")]
