import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runners.models import Session
from runners.sessions.services import session_create

SESSIONS = "/api/v1/teams/acme/sessions"

pytestmark = pytest.mark.usefixtures("model")


def errors(response):
    return [(error["code"], error["attr"]) for error in response.json()["errors"]]


def test_a_new_session_is_queued_on_its_snapshot(api_client):
    response = api_client().post(SESSIONS, {"prompt": "Fix the build\r\nIt fails on main."})

    assert response.status_code == 201
    session = response.json()
    assert (session["status"], session["title"], session["parent"]) == ("queued", "Fix the build", None)
    assert session["model"] == "openai-compatible/scripted"
    assert session["usage"] == {"input_tokens": 0, "output_tokens": 0, "cost": 0}
    assert Session.unscoped.get().snapshot.configuration.model.name == "scripted"


def test_without_a_prompt_it_waits_for_one(api_client):
    client = api_client()
    session = client.post(SESSIONS, {}).json()
    assert (session["status"], session["waiting_for"]) == ("waiting", "prompt")

    assert client.post(f"{SESSIONS}/{session['id']}/messages", {"text": "Begin"}).status_code == 202

    session = client.get(f"{SESSIONS}/{session['id']}").json()
    assert (session["status"], session["waiting_for"], session["title"]) == ("queued", None, "Begin")


def test_sessions_share_a_snapshot_until_the_configuration_changes(actor_as, settings):
    first, second = (session_create(actor=actor_as("member"), prompt="Go") for _ in range(2))
    settings.RETINUE_ENVIRONMENT = settings.RETINUE_ENVIRONMENT | {"RETINUE_MODEL": "openai-compatible/newer"}
    third = session_create(actor=actor_as("member"), prompt="Go")

    assert first.snapshot_id == second.snapshot_id != third.snapshot_id
    assert (first.model, third.model) == ("openai-compatible/scripted", "openai-compatible/newer")


def test_a_missing_model_is_refused_with_the_fix(api_client, settings):
    settings.RETINUE_ENVIRONMENT = {}

    response = api_client().post(SESSIONS, {"prompt": "Go"})

    assert (response.status_code, errors(response)) == (422, [("no_model", None)])
    assert not Session.unscoped.exists()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"prompt": "Go"', ("parse_error", None)),
        ("[]", ("invalid", None)),
        ('{"promt": "Go"}', ("invalid", "promt")),
        ('{"prompt": ["Go"]}', ("invalid", "prompt")),
        ('{"prompt": "a\\u0000b"}', ("null_characters_not_allowed", "prompt")),
        (json.dumps({"prompt": "x" * 800_001}), ("invalid", "prompt")),
    ],
    ids=["malformed", "not-an-object", "unknown-field", "wrong-type", "nul", "oversized"],
)
def test_a_bad_body_is_refused_and_starts_nothing(api_client, body, expected):
    response = api_client().post(SESSIONS, body, content_type="application/json")

    assert (response.status_code, errors(response)) == (400, [expected])
    assert not Session.unscoped.exists()


def test_an_idempotency_key_starts_one_session(api_client):
    client = api_client()
    first, again, changed = (
        client.post(SESSIONS, {"prompt": prompt}, headers={"Idempotency-Key": "build-7"}) for prompt in ("A", "A", "B")
    )

    assert (first.status_code, again.status_code, changed.status_code) == (201, 201, 409)
    assert first.json()["id"] == again.json()["id"] == Session.unscoped.get().pk


def test_an_idempotency_key_sends_one_message(api_client):
    client = api_client()
    session_id = client.post(SESSIONS, {}).json()["id"]

    statuses = [
        client.post(f"{SESSIONS}/{session_id}/messages", {"text": text}, headers={"Idempotency-Key": "m"}).status_code
        for text in ("A", "A", "B")
    ]
    client.post(f"{SESSIONS}/{session_id}/cancel")

    assert statuses == [202, 202, 409]
    events = client.get(f"{SESSIONS}/{session_id}/events").json()["results"]
    assert [event["data"]["text"] for event in events if event["type"] == "message.user"] == ["A"]


def test_a_queued_session_is_cancelled_without_a_worker_and_keeps_its_prompt(api_client):
    client = api_client()
    session_id = client.post(SESSIONS, {"prompt": "Go"}).json()["id"]

    assert [client.post(f"{SESSIONS}/{session_id}/cancel").status_code for _ in range(2)] == [202, 202]

    assert client.get(f"{SESSIONS}/{session_id}").json()["status"] == "cancelled"
    events = client.get(f"{SESSIONS}/{session_id}/events").json()["results"]
    assert [event["type"] for event in events] == ["message.user", "session.cancel_requested", "session.status"]


def test_lists_page_to_the_end_with_a_fixed_number_of_queries(api_client, actor_as, django_assert_max_num_queries):
    made = [session_create(actor=actor_as("member"), prompt=f"Task {n}").pk for n in range(5)]
    client, listed, url = api_client(), [], f"{SESSIONS}?limit=2"

    while url:
        with django_assert_max_num_queries(3):
            page = client.get(url).json()
        listed, url = listed + [session["id"] for session in page["results"]], page["next"]

    assert listed == made[::-1]


def test_a_key_reads_what_members_can_and_steers_only_what_keys_started(api_client, actor_as):
    shared = session_create(actor=actor_as("member"), prompt="Shared")
    private = session_create(actor=actor_as("member"), prompt="Private", private=True)
    by_another_key = api_client().post(SESSIONS, {"prompt": "Automated"}).json()["id"]
    client = api_client()

    assert {each["id"] for each in client.get(SESSIONS).json()["results"]} == {shared.pk, by_another_key}
    assert [client.post(f"{SESSIONS}/{pk}/cancel").status_code for pk in (shared.pk, private.pk, by_another_key)] == [
        403,
        404,
        202,
    ]
    assert client.get(f"{SESSIONS}?parent={private.pk}").status_code == 404


def test_deleting_a_session_removes_it_and_is_audited(api_client, team):
    client = api_client()
    session_id = client.post(SESSIONS, {"prompt": "Go"}).json()["id"]

    assert client.delete(f"{SESSIONS}/{session_id}").status_code == 204

    assert client.get(f"{SESSIONS}/{session_id}").status_code == 404
    assert team.auditentry_set.filter(action="session.deleted", target=session_id).exists()


def test_the_schema_is_valid_and_complete(client, db):
    from drf_spectacular.drainage import GENERATOR_STATS
    from drf_spectacular.validation import validate_schema

    schema = client.get("/api/v1/openapi.json").json()

    validate_schema(schema)
    assert "/api/v1/teams/{teamSlug}/sessions/{id}/stream" in schema["paths"]
    assert not GENERATOR_STATS


def test_a_team_key_is_not_told_the_root_agents_thinking_level(api, model):
    session = api.session(api.start("Go"))

    assert [session["thinking"], api.get("/sessions").json()["results"][0]["thinking"]] == [None, None]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's plan depends on the table's size")
def test_ones_own_sessions_are_listed_without_reading_the_teams(api_client, token_client):
    for client in (api_client(), token_client("member")):
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"{SESSIONS}?mine=true").status_code == 200
        [listing] = [query["sql"] for query in queries if '"starter_id"' in query["sql"]]
        [(*_, plan)] = connection.cursor().execute(f"EXPLAIN QUERY PLAN {listing}").fetchall()
        assert "session_roots_of_" in plan
