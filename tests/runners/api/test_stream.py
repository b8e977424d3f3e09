import json
from contextlib import contextmanager

import pytest

from teams.keys import key_revoke
from tests.fixtures.sessions import TeamApi
from tests.servers.model import call, held, say


@contextmanager
def streamed(api, session_id, **headers):
    headers["Accept"] = "text/event-stream"
    with api.stream("GET", f"/sessions/{session_id}/stream", headers=headers) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        yield (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))


def until_completed(stream):
    for event in stream:
        yield event
        if event["data"].get("status") == "completed":
            return


def test_the_stream_gives_deltas_and_every_event_once(api, model, worker):
    start, answer = held(call("bash", command="echo hi")), held(say("All is well here."), midway=True)
    model.script("Go", start, answer)
    session_id = api.start("Go")

    with streamed(api, session_id) as stream:
        seen = [next(stream)]
        start.release()
        for event in until_completed(stream):
            seen.append(event)
            if event["type"] == "delta":
                answer.release()

    deltas = [event["data"]["text"] for event in seen if event["type"] == "delta"]
    assert deltas
    assert "All is well here.".startswith("".join(deltas))
    assert [event for event in seen if event["type"] != "delta"] == api.events(session_id)


def test_a_client_resumes_after_its_last_event(api, worker):
    session_id = api.run("Go")["id"]
    events = api.events(session_id)

    with streamed(api, session_id, **{"Last-Event-ID": str(events[1]["seq"])}) as stream:
        assert list(until_completed(stream)) == events[2:]


def test_revoking_the_key_ends_its_stream(web, model, api_client, actor_as):
    key = api_client()
    api = TeamApi(web, "acme", key.secret)
    session_id = api.start("Go")
    api.cancel(session_id)

    with streamed(api, session_id) as stream:
        assert next(stream)["type"] == "message.user"
        key_revoke(actor=actor_as("admin"), key_id=key.key.pk)
        assert [event["type"] for event in stream] == ["session.cancel_requested", "session.status"]


@pytest.mark.parametrize(("path", "last_id", "status"), [("missing", "0", 404), (None, "soon", 400)])
def test_a_refusal_is_json(api, model, path, last_id, status):
    headers = {"Accept": "text/event-stream", "Last-Event-ID": last_id}

    response = api.get(f"/sessions/{path or api.start('Go')}/stream", headers=headers)

    assert response.status_code == status
    assert response.json()["errors"]


def test_a_chunked_body_is_read_and_a_huge_one_refused(api, model):
    chunked = api.post("/sessions", content=iter([b'{"prompt":', b'"Go"}']))
    huge = api.post("/sessions", json={"prompt": "x" * (9 << 20)})

    assert chunked.json()["title"] == "Go"
    assert (huge.status_code, huge.json()["errors"][0]["code"]) == (413, "too_large")


def test_a_huge_form_is_refused_in_words(api, web, team):
    huge = api.post(f"{web}/t/{team.slug}/sessions/", data={"prompt": "x" * (9 << 20)})

    assert (huge.status_code, huge.text) == (413, "The request is larger than 8 MiB. Go back and send less.")
