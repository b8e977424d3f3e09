import pytest

from runners.sessions.events import RequestOpened
from runners.sessions.models import Event, PendingRequest
from tests.fixtures.sessions import eventually
from tests.servers.model import call, held, say


def test_one_slot_runs_every_session(api, model, start_worker, settings):
    settings.RETINUE_CONCURRENCY = 1
    model.script("Go", call("bash", command="true"))

    with start_worker():
        sessions = [api.start("Go") for _ in range(4)]

        assert {api.wait(session_id)["status"] for session_id in sessions} == {"completed"}


def test_a_lost_wake_up_is_made_good_by_the_timer(api, worker, monkeypatch):
    monkeypatch.setattr("runners.sessions.scheduling.announce", lambda session: None)

    assert api.run("Go")["status"] == "completed"


def test_a_worker_that_stops_leaves_its_sessions_to_the_next(api, model, start_worker):
    reply = held(call("bash", command="cat kept"))
    model.script("Go", call("write", path="kept", content="still here"), reply)
    with start_worker():
        session_id = api.start("Go")
        reply.wait_arrived()
    assert api.session(session_id)["status"] == "queued"

    reply.release()
    with start_worker():
        assert api.wait(session_id)["status"] == "completed"
    assert api.results(session_id)[-1]["text"] == "still here"


def test_deleting_a_running_session_ends_its_command_and_its_workspace(api, model, worker):
    model.script("Go", call("bash", command="sleep 600"))
    session_id = api.start("Go")
    eventually(lambda: api.events(session_id, "tool.started"))

    api.delete(f"/sessions/{session_id}").raise_for_status()

    eventually(lambda: not worker._runs)
    worker._discard_stray_workspaces()
    assert not worker.workspaces.workspace_ids()


def test_without_a_sandbox_the_agent_has_no_workspace_tools(api, model, start_worker, monkeypatch):
    monkeypatch.setattr("runners.worker.capabilities.find_problem", lambda: "Install bubblewrap.")
    model.script("Go", call("bash", command="id"), say("I cannot."))

    with start_worker():
        session = api.run("Go")

    assert session["result"] == "I cannot."
    assert "bash" not in model.requests[0].tool_names
    assert "no tool named bash" in api.results(session["id"])[0]["text"]


def test_a_step_that_can_never_be_stored_fails_the_session_instead_of_repeating(api, model, worker, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("runners.sessions.journal.Journal.charge", lambda self, *_: self.change(input_tokens=None))
        session = api.wait(api.start("Go"), seconds=8)
    assert (session["status"], len(model.requests)) == ("failed", 1)

    api.message(session["id"], "Again")
    assert api.wait(session["id"])["result"] == "Done."


@pytest.mark.parametrize("outcome", ["failed", "cancelled"])
def test_a_session_whose_log_cannot_be_read_back_still_ends(api, model, start_worker, outcome):
    model.script("Ask", call("ask_user", questions=[{"text": "Which one?"}], assumption="The first."))
    with start_worker():
        api.wait(session_id := api.start("Ask"), "waiting")
        assert Event.objects.of(session_id).filter(type=RequestOpened.type).update(body="{")

        api.message(session_id, "Again") if outcome == "failed" else api.cancel(session_id)

        api.wait(session_id, outcome, seconds=8)
    assert len(model.requests) == 1
    assert not PendingRequest.unscoped.exists()
