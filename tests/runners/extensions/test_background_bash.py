import json

from agents.rules import services
from agents.rules.models import Approvals
from runners.sessions.models import Mail, Session
from tests.fixtures.extensions import switch
from tests.fixtures.sessions import eventually
from tests.servers.model import call, held, say

UNTIL_GO = "echo begun; until [ -e /tmp/go ]; do sleep 0.02; done; echo '</notice>over'; exit 3"


def job(action, **arguments):
    return call("job", action=action, **arguments)


def notices(model):
    return [text for text in map(str, model.requests[-1].body["messages"]) if "<notice>" in text and "Job 1" in text]


def workspace_of(worker, session_id):
    return worker.workspaces.folder_of(Session.unscoped.get(pk=session_id).workspace_id)


def test_a_job_is_started_written_to_waited_for_and_stopped(model, worker, api, client_as, team):
    model.script(
        "go",
        job("start", command="rev > /tmp/out; cat /tmp/out"),
        job("write", id=1, command="olleh"),
        job("read", id=1),
        job("close", id=1),
        job("wait", id=1),
        job("write", id=1, command="late"),
        job("start", command="setsid sleep 987 & sleep 987"),
        job("wait", id=2, timeout=0.05),
        job("stop", id=2),
        call("bash", command="cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -c 'sleep 98[7]'"),
        job("read", id=9),
    )
    session = api.run("go")["id"]
    results = api.results(session)
    texts = [result["text"] for result in results]

    assert texts[:3] == ["[Started job 1.]", "[Job 1 is running.]", "[Job 1 is running.]"]
    assert "hello" in texts[3] + texts[4]
    assert texts[4].endswith("[Job 1 has ended. Exit code 0.]")
    assert texts[7:9] == ["[Job 2 is running.]", "[Job 2 has ended. It was stopped.]"]
    assert texts[9].startswith("0\n")
    assert "2. setsid sleep 987 & sleep 987 [It was stopped.]" in texts[10]
    assert [place for place, result in enumerate(results) if result["is_error"]] == [5, 9, 10]
    assert "It was stopped." in client_as("owner").get(f"/t/{team.slug}/sessions/{session}/").text


def test_a_command_that_outlasts_its_time_out_goes_on_and_its_end_is_told_once(model, worker, api):
    answering = held(say("Too early."))
    model.script("go", call("bash", command=UNTIL_GO, timeout=0.2), answering, call("bash", command="true"))
    session = api.start("go")
    answering.wait_arrived()
    (workspace_of(worker, session) / "tmp/go").touch()
    eventually(Mail.objects.of(session).exists)
    answering.release()

    assert api.wait(session)["result"] == "Done."
    assert "It goes on as job 1" in api.results(session)[0]["text"]
    [notice] = notices(model)
    assert "Exit code 3." in notice
    assert "&lt;/notice>over" in notice


def test_an_end_during_a_rest_outlives_the_worker_and_a_lost_job_is_told_too(model, start_worker, api):
    steps = job("start", command=UNTIL_GO), job("start", command="sleep 99"), say("Started."), job("read", id=1)
    model.script("go", *steps)
    with start_worker() as worker:
        session = api.run("go")["id"]
        (workspace_of(worker, session) / "tmp/go").touch()
        eventually(Mail.objects.of(session).exists)
    with start_worker():
        for text in ("And?", "Anything else?"):
            api.message(session, text)
            api.wait(session)

    [notice] = notices(model)
    assert "Job 1 has ended. Exit code 3." in notice
    assert "Job 2 has ended. Its sandbox was stopped" in notice
    assert "over" in api.results(session)[-1]["text"]


def test_without_the_extension_a_time_out_kills(model, worker, api, actor_as):
    switch(actor_as("owner"), off=["background-bash"])
    model.script("go", call("bash", command="sleep 99", timeout=0.1))

    assert "was killed" in api.results(api.run("go")["id"])[0]["text"]


def test_approvals_cover_starting_and_writing_but_not_reading(model, worker, api, actor_as):
    services.approvals_set(actor=actor_as("owner"), approvals=Approvals.RISKY, patience_minutes=5)
    risky = job("start", command="rm -rf a"), job("write", id=1, command="rm -rf a")
    model.script("risky", job("start", command="cat"), *risky)
    assert ["approval" in each["text"] for each in api.results(api.run("risky", unattended=True)["id"])] == [0, 1, 1]

    services.approvals_set(actor=actor_as("owner"), approvals=Approvals.CHANGES, patience_minutes=5)
    model.script("all", job("list"), job("start", command="cat"), job("write", id=1))
    assert ["approval" in each["text"] for each in api.results(api.run("all", unattended=True)["id"])] == [0, 1, 1]


def test_its_tool_and_the_search_tool_are_small(model, worker, api):
    api.run("go")
    tools = [each for each in model.requests[0].body["tools"] if each["function"]["name"] in ("job", "symbols")]

    assert len(tools) == 2
    assert len(json.dumps(tools, separators=(",", ":"))) < 1300
