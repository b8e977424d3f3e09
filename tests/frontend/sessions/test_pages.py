import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import escape, strip_tags

from agents.llm.messages import Stop, Thinking
from frontend.sessions.steps import templates_in
from frontend.sessions.transcript import WINDOW, Transcript
from runners.sessions import events, inbox
from runners.sessions.models import Event, Session
from runners.sessions.services import session_create
from tests.frontend.sessions.logs import address, asked, called, finished_session, replied

LIST = "/t/acme/sessions/"

pytestmark = pytest.mark.usefixtures("model")


@pytest.fixture
def member(client_as):
    return client_as("member")


@pytest.fixture
def session_of(actor_as):
    return lambda *stretches, **options: finished_session(actor_as("member"), *stretches, **options)


def body_of_first_step(client, session):
    path = re.search(r'hx-get="([^"]+/steps/[^"]+)"', client.get(address(session)).text)[1]
    return client.get(path).text.partition('class="step-body"')[2]


def test_the_composer_starts_a_private_session(member, client_as):
    response = member.post(LIST, {"prompt": "  indented\r\nsecond line", "private": "on"})

    session = Session.unscoped.get()
    assert response.url == address(session)
    assert inbox.unread_messages(session)[0].text == "  indented\nsecond line"
    assert "indented" in member.get(LIST).text
    assert "indented" not in client_as("owner").get(LIST).text
    assert client_as("owner").get(address(session)).status_code == 404


@pytest.mark.parametrize(
    ("prompt", "reason"), [(" \n ", "Describe the task"), ("x" * 900_000, "Shorten it")], ids=["blank", "long"]
)
def test_a_refused_task_keeps_what_was_typed(member, prompt, reason):
    page = member.post(LIST, {"prompt": prompt}).text

    assert reason in page
    assert f"\n{prompt}</textarea>" in page
    assert not Session.unscoped.exists()


def test_the_list_names_what_is_missing_and_the_fix(client_as, settings, monkeypatch):
    settings.RETINUE_ENVIRONMENT = {}
    monkeypatch.setattr("runners.worker.capabilities.lacking", lambda: {"sandbox": "Install bubblewrap."})

    page = client_as("admin").post(LIST, {"prompt": "Keep me"}).text

    assert all(text in page for text in ("Connect a model", "Install bubblewrap.", "Keep me"))
    assert "Connect a model</a>" not in client_as("member").get(LIST).text


def test_the_list_is_filtered_and_paged_in_a_few_queries(member, actor_as, session_of, django_assert_max_num_queries):
    finished = session_of()
    for number in range(31):
        session_create(actor=actor_as("member"), prompt=f"Task {number}")

    with django_assert_max_num_queries(22):
        assert member.get(LIST).text.count('class="session-row"') == 30
    assert list(member.get(LIST, {"status": "completed"}).context["page"]) == [finished]
    assert [each.title for each in member.get(LIST, {"status": "active", "page": 2}).context["page"]] == ["Task 0"]
    assert member.get(LIST, {"status": "nonsense", "page": "x"}).status_code == 200


def test_polling_sends_the_list_only_once_it_has_changed(member, session_of):
    shown = {"X-Version": member.get(LIST).context["version"]}
    assert member.get(LIST, headers=shown).status_code == 204

    session_of()
    assert "session-row" in member.get(LIST, headers=shown).text


def test_the_answer_comes_before_the_work_that_led_to_it(member, session_of):
    session = session_of(
        asked("Question"),
        replied("Too early"),
        called("bash", {"command": "make"}, "It broke", is_error=True),
        replied(Thinking(text="Pondering"), "The answer", stop=Stop.LENGTH),
    )

    page = member.get(address(session)).text

    in_order = ["Question", "The answer", "cut off", "1 tool call", "1 failed", "Too early", "It broke", "Pondering"]
    assert re.search(".*".join(in_order), page, re.DOTALL)


def test_a_call_that_ends_after_the_next_message_counts_in_its_own_turn():
    *began, finished = called("bash", {"command": "sleep 9"})
    log = [*asked("First"), *began, *asked("Second"), finished]
    start = timezone.now()
    rows = [
        Event(seq=seq, type=data.type, body=data.model_dump_json(), created_at=start + timedelta(seconds=seq))
        for seq, data in enumerate(log)
    ]

    first, second = Transcript(rows).turns

    assert (first.milliseconds, second.milliseconds) == (4000, 0)


@pytest.mark.parametrize("turns", [1, 100])
def test_a_long_transcript_opens_at_its_end_and_every_step_can_be_reached(
    member, session_of, turns, django_assert_max_num_queries
):
    count = 1700
    stretches = [
        (asked("Go on") if number % (count // turns) == 0 else []) + called("bash", {"command": f"step {number};"})
        for number in range(count)
    ]
    path = address(session_of(*stretches, replied("Finished")))
    short = address(session_of(asked("Go"), replied("Finished")))
    with CaptureQueriesContext(connection) as for_a_short_one:
        member.get(short)
    most_queries = len(for_a_short_one)

    found = []
    while path:
        with django_assert_max_num_queries(most_queries):
            page = member.get(path).text
        part = re.findall(r"step (\d+);", page)
        assert len(part) <= WINDOW / 3 + 1
        found = part + found
        path = (earlier := re.search(r'hx-get="([^"]+/before/\d+/)"', page)) and earlier[1]

    assert found == [str(number) for number in range(count)]


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("edit", {"path": "a", "old_text": "keep\nold", "new_text": "keep\nnew"}, " keep-old+new"),
        ("edit", {"path": "a", "old_text": "gone", "new_text": ""}, "-gone"),
        ("write", {"path": "a.py", "content": "x = 1"}, "x = 1"),
        ("read", {"path": "a.py"}, "the result"),
        ("bash", {"command": ["not", "text"]}, "the result"),
        ("bash", '{"command": "cut sho', "cut sho"),
        ("bash", '{"command": "half a pair \\ud83d"}', "half a pair \ufffd"),
        ("bash", "[" * 5000, "[[["),
        ("../../layouts/base", {"depth": 3}, "depth"),
        ("<b>name</b>", [1], "[1]"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_call_opens_whatever_the_model_wrote(member, session_of, name, arguments, shown):
    session = session_of(asked("Go"), called(name, arguments, "the result"))

    assert shown in strip_tags(body_of_first_step(member, session))
    assert "<b>" not in member.get(address(session)).text


@pytest.mark.parametrize("path", ["steps/1/0/", "steps/2/9/", f"steps/{10**30}/0/"])
def test_a_step_that_does_not_exist_is_not_found(member, session_of, path):
    assert member.get(address(session_of(asked("Go"), called("bash", {}))) + path).status_code == 404


def test_a_template_is_all_that_a_new_tool_record_or_panel_needs(member, session_of, settings, tmp_path, request):
    templates = {
        "tools/ask": '{% extends "sessions/steps/call.html" %}'
        "{% block below %}Got {{ step.records.answered.reply }}{% endblock %}",
        "records/compacted": "Saved {{ record.tokens }}",
        "panels/tasks": "Tasks of {{ session.pk }}",
    }
    for name, text in templates.items():
        (tmp_path / "sessions" / name).parent.mkdir(parents=True)
        (tmp_path / "sessions" / f"{name}.html").write_text(text)
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path]}]
    templates_in.cache_clear()
    request.addfinalizer(templates_in.cache_clear)
    records = [
        events.Recorded(kind="answered", data={"call_id": "call", "reply": "<yes>"}),
        events.Recorded(kind="compacted", data={"tokens": 42}, text="for the model only"),
        events.Recorded(kind="compacted", data={"tokens": 43}, internal=True),
    ]
    session = session_of(asked("Go"), called("ask", {}), records)

    page = member.get(address(session)).text

    assert all(text in page for text in (escape("Got <yes>"), "Saved 42", f"Tasks of {session.pk}"))
    assert not any(text in page for text in ("for the model only", "Saved 43"))


@pytest.mark.parametrize(("who", "allowed"), [("admin", True), ("owner", True), ("member", False)])
def test_only_the_starter_and_admins_steer_stop_and_delete(client_as, actor_as, who, allowed):
    session = session_create(actor=actor_as("admin"), prompt="Task")
    client, path = client_as(who), address(session)

    assert ('id="composer"' in client.get(path).text) == allowed
    statuses = [
        client.post(f"{path}{action}/", {"text": "More", "mode": "queue"}).status_code
        for action in ("send", "stop", "delete")
    ]

    assert statuses == ([204, 204, 302] if allowed else [403, 403, 403])
    assert Session.unscoped.exists() != allowed


def test_a_message_sent_twice_with_one_key_arrives_once(member, session_of):
    session = session_of()
    for _ in range(2):
        member.post(f"{address(session)}send/", {"text": "More", "mode": "steer", "idempotency_key": "1"})

    assert [message.text for message in inbox.unread_messages(session)] == ["More"]
