"""Questions, and through them the requests that every extension can open."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from agents.extensions.services import settings_save
from retinue.core.errors import Conflict, Forbidden, Invalid
from runners.sessions import requests
from runners.sessions.models import Mail, PendingRequest, Session
from runners.sessions.services import session_create
from tests.fixtures.extensions import open_request
from tests.fixtures.sessions import eventually
from tests.fixtures.teams import at_once
from tests.servers.model import call, say

QUESTIONS = [{"text": "Which database?", "choices": ["SQLite", "PostgreSQL"]}, {"text": "What name?"}]
ASK = call("ask_user", questions=QUESTIONS, assumption="SQLite, named app")


@pytest.fixture
def asking(api, worker, model):
    """Starts a session, and returns its id and its request's once it waits."""

    def start():
        model.script("Set up", ASK, say("Set."))
        session = api.wait(api.start("Set up"), "waiting")
        assert session["waiting_for"] == "answer"
        return session["id"], api.events(session["id"], "request.opened")[0]["data"]["request_id"]

    return start


def outcomes(api, session_id):
    return [event["data"]["outcome"] for event in api.events(session_id, "request.closed")]


def test_answers_are_checked_and_reach_the_model_once(api, asking, model):
    session_id, request_id = asking()

    def answer(**body):
        return api.post(f"/sessions/{session_id}/answers", json={"request_id": request_id, **body})

    for wrong in (
        {},
        {"answers": ["one"]},
        {"answers": ["a", " "]},
        {"answers": ["a", "b" * 20_001]},
        {"approve": True},
    ):
        assert answer(**wrong).status_code == 400
    assert answer(request_id="unknown", answers=["a", "b"]).status_code == 409
    assert answer(answers=["PostgreSQL", " café\r\nbar "], note="Be quick.").status_code == 202
    assert answer(answers=["SQLite", "late"]).json()["errors"][0]["code"] == "request_closed"

    assert api.wait(session_id)["result"] == "Set."
    told = "Q: Which database?\nA: PostgreSQL\n\nQ: What name?\nA: café\nbar\n\nBe quick."
    assert model.requests_for("Set up")[-1].results == [told]
    assert outcomes(api, session_id) == ["answered"]


def test_after_the_time_out_it_goes_on_with_its_assumption(api, asking, actor_as, monkeypatch):
    settings_save(actor=actor_as("admin"), name="ask-user", values={"minutes": 1})
    session_id, request_id = asking()
    now = timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(seconds=61))

    late = api.post(f"/sessions/{session_id}/answers", json={"request_id": request_id, "answers": ["a", "b"]})

    assert late.status_code == 409
    assert api.wait(session_id)["result"] == "Set."
    assert api.results(session_id)[0]["text"].endswith("state it in your answer: SQLite, named app")
    assert outcomes(api, session_id) == ["expired"]


def test_a_message_takes_the_place_of_an_answer_and_a_queued_one_waits(api, asking, model, team):
    session_id, _ = asking()
    api.message(session_id, "Afterwards, tidy up.", mode="queue")
    eventually(lambda: api.session(session_id)["waiting_for"] == "answer")
    assert PendingRequest.objects.of(team.pk).exists()

    api.message(session_id, "Never mind, use files.")

    api.wait(session_id)
    result, message = model.requests_for("Set up")[1].messages[-2:]
    assert "instead of an answer" in result.text
    assert message.text == "Never mind, use files."
    assert outcomes(api, session_id) == ["withdrawn"]
    assert not PendingRequest.objects.of(team.pk).exists()


def test_a_cancel_withdraws_the_question(api, asking):
    session_id, request_id = asking()

    api.cancel(session_id)

    late = api.post(f"/sessions/{session_id}/answers", json={"request_id": request_id, "answers": ["a", "b"]})
    assert late.status_code == 409
    assert outcomes(api, session_id) == ["withdrawn"]
    assert api.session(session_id)["status"] == "cancelled"


def test_an_unattended_session_never_waits_and_bad_calls_open_nothing(api, worker, model, team):
    bad = [[], QUESTIONS * 3, [{"text": " "}], [{"text": "long" * 6000}]]
    model.script("Alone", ASK, *(call("ask_user", questions=each, assumption="x") for each in bad))

    session = api.run("Alone", unattended=True)

    first, *others = api.results(session["id"])
    assert first["text"].startswith("Nobody answered")
    assert [each["is_error"] for each in others] == [True] * 4
    assert outcomes(api, session["id"]) == ["unattended"]
    assert not PendingRequest.objects.of(team.pk).exists()


def test_a_childs_question_counts_for_its_root_and_is_answered_there(api, worker, model, actor_as):
    member = actor_as("member")
    model.script("Delegate", call("agent", subagent="general", prompt="Set up"))
    model.script("Set up", ASK, say("Set."))
    root = session_create(actor=member, prompt="Delegate")
    pending = eventually(lambda: requests.waiting_on(member).first())
    assert pending.session.parent_id == root.pk
    assert [requests.count_sessions_waiting_on(actor_as(who)) for who in ("member", "admin")] == [1, 0]

    requests.request_answer(actor=member, session=root, request_id=pending.pk, answers=["SQLite", "app"])

    assert requests.count_sessions_waiting_on(member) == 0
    assert api.wait(pending.session_id)["result"] == "Set."


@pytest.mark.parametrize(
    ("starter", "who", "given", "refusal"),
    [
        ("member", "member", {}, None),
        ("member", "admin", {}, None),
        ("owner", "member", {}, Forbidden),
        ("member", "member", {"for_team": True}, Forbidden),
        ("member", "admin", {"for_team": True}, None),
        ("member", "admin", {"for_team": True, "approve": False}, Invalid),
        ("member", "admin", {"approve": None}, Invalid),
    ],
)
def test_who_may_approve(model, actor_as, starter, who, given, refusal):
    session = session_create(actor=actor_as(starter), prompt="Fetch")
    request_id = open_request(session, team_wide=True)
    answer = partial(requests.request_answer, actor=actor_as(who), session=session, request_id=request_id, approve=True)

    if refusal:
        with pytest.raises(refusal):
            answer(**given)
    else:
        answer(**given)

    assert requests.open_requests(session).exists() == bool(refusal)


def test_a_request_is_answered_only_through_its_own_tree(model, actor_as, api_client):
    theirs = session_create(actor=actor_as("owner"), prompt="Theirs")
    body = {"request_id": open_request(theirs), "approve": True}
    client = api_client()
    own = client.post("/api/v1/teams/acme/sessions", {}).json()["id"]

    assert client.post(f"/api/v1/teams/acme/sessions/{own}/answers", body).status_code == 409
    assert client.post(f"/api/v1/teams/acme/sessions/{theirs.pk}/answers", body).status_code == 403


def test_of_two_answers_at_once_one_counts(transactional_db, model, actor_as, team):
    session = session_create(actor=actor_as("admin"), prompt="Fetch")
    answer = partial(
        requests.request_answer, actor=actor_as("admin"), session=session, request_id=open_request(session)
    )

    results = at_once(partial(answer, approve=True), partial(answer, approve=False))

    assert {type(each) for each in results} == {type(None), Conflict}
    assert Mail.objects.of(session.pk).get().data.outcome == ("approved" if results[0] is None else "denied")
    assert Session.objects.of(team.pk).get().status == "queued"
