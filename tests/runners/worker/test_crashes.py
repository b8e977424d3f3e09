import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.fixtures.server import RETINUE, needs_postgresql
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import notices
from tests.servers.model import call, calls, say

STALLING = [sys.executable, str(Path(__file__).with_name("stalling.py"))]
# More than the script below has, so that the last sessions run to their end.
BOUNDARIES = 24


def note(word, then="true"):
    return call("bash", command=f"echo {word} $(date +%N) >> ran; {then}")


def commands_run(installation):
    """A restored workspace holds a copy of the lines, so each run is told by its time."""
    runs = {line for path in installation.folder.rglob("ran") for line in path.read_text().splitlines()}
    return Counter(line.split()[0] for line in runs)


@pytest.mark.parametrize("successor", ["restarted", pytest.param("another", marks=needs_postgresql)])
def test_after_a_kill_at_any_step_boundary_sessions_go_on_and_no_command_runs_twice(
    installation, model, tmp_path, successor
):
    stalled = tmp_path / "stalled"
    stalled.mkdir()
    if successor == "another":
        installation.up("web")
    installation.command = STALLING
    if successor == "another":
        doomed = installation.worker("first", STALLED_DIR=str(stalled))
    else:
        doomed = installation.up(STALLED_DIR=str(stalled))
    installation.command = [RETINUE]
    api = installation.team_api()
    for n in range(BOUNDARIES):
        work = [note(f"a{n}"), calls(call("find", pattern="*"), note(f"b{n}"))]
        # A session that moves after its answer is told what the workspace lost, and so answers once more.
        model.script(f"stall {n}", *work, *[say("Finished.")] * (2 if successor == "another" else 1))
    sessions = [api.start(f"stall {n}") for n in range(BOUNDARIES)]
    eventually(lambda: all((stalled / pk).exists() or api.session(pk)["status"] == "completed" for pk in sessions))
    assert not (stalled / sessions[-1]).exists(), "the script has more boundaries than are tried"
    job = call("job", action="start", command="sleep 30")
    model.script("sleep", job, note("slept", then="sleep 30"), say("Finished."))
    sessions.append(api.start("sleep"))
    eventually(lambda: commands_run(installation)["slept"])
    acknowledged = {pk: api.events(pk) for pk in sessions}

    doomed.kill()
    installation.worker("second") if successor == "another" else installation.up()

    for pk in sessions:
        assert api.wait(pk)["result"] == "Finished."
        events = api.events(pk)
        assert events[: len(acknowledged[pk])] == acknowledged[pk]
        parts = [part for event in events for part in event["data"].get("parts", ())]
        results = api.results(pk)
        assert [part["id"] for part in parts if part["kind"] == "tool_call"] == [each["call_id"] for each in results]
        assert all(each["name"] == "bash" and "interrupted" in each["text"] for each in results if each["is_error"])
    assert set(commands_run(installation).values()) == {1}
    assert "outcome is unknown" in api.results(sessions[-1])[1]["text"]
    [told] = [text for text in notices(model.requests_for("sleep")[-1]) if "Job 1" in text]
    assert "Job 1 has ended. Its sandbox was stopped, so its outcome is unknown." in told


@needs_postgresql
def test_a_worker_paused_past_its_lease_writes_nothing_when_it_wakes(installation, model):
    installation.up("web")
    paused = installation.worker("first")
    api = installation.team_api()
    model.script("Go", note("once", then="sleep 2"), note("next"))
    session_id = api.start("Go")
    eventually(lambda: commands_run(installation))

    paused.popen.send_signal(signal.SIGSTOP)
    installation.worker("second")
    assert api.wait(session_id)["status"] == "completed"
    events = api.events(session_id)
    ran = commands_run(installation)
    paused.popen.send_signal(signal.SIGCONT)

    assert paused.stop() == 0
    assert api.events(session_id) == events
    assert ran == {"once": 1, "next": 1}
    assert commands_run(installation) <= ran  # it may have discarded its copy of the workspace
