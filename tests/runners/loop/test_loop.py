import json

import pytest

from runners.loop import limits
from runners.models import Event
from tests.fixtures.sessions import eventually
from tests.servers.model import call, calls, cut, fail, held, raw_call, say

pytestmark = pytest.mark.usefixtures("worker")


def spoken(request):
    return [(message.role, message.text) for message in request.messages if message.role != "tool" and message.text]


def test_the_agent_edits_files_runs_commands_and_answers(api, model):
    model.script(
        "Greet",
        call("write", path="hello.sh", content="echo helo\n"),
        call("edit", path="hello.sh", old_text="helo", new_text="hello"),
        calls(call("read", path="hello.sh"), call("grep", pattern="hello"), call("bash", command="sh hello.sh")),
        say("It greets."),
    )

    session = api.run("Greet")

    assert (session["status"], session["result"], session["error"]) == ("completed", "It greets.", None)
    assert session["usage"]["input_tokens"] > 0
    results = api.results(session["id"])
    assert [result["name"] for result in results if not result["is_error"]] == ["write", "edit", "read", "grep", "bash"]
    assert results[-1]["text"].strip() == "hello"


def test_the_system_prompt_is_stored_but_never_served(api, model):
    session_id = api.run("Go")["id"]

    system = model.requests[0].system
    assert Event.objects.of(session_id).get(type="prompt.set").data.system == system
    assert system[:40] not in json.dumps([api.events(session_id), api.session(session_id)])


def test_each_request_extends_the_one_before_also_after_a_rest(api, model):
    model.script("Go", call("bash", command="printf 'é\\0\\377'"), say("First."), call("find", pattern="*"))
    session_id = api.run("Go")["id"]

    api.message(session_id, "And more")

    assert api.wait(session_id)["result"] == "Done."
    bodies = [request.body for request in model.requests_for("Go")]
    assert len({json.dumps(body["tools"]) for body in bodies}) == 1
    histories = [json.dumps(body["messages"])[:-1] for body in bodies]
    assert all(histories[-1].startswith(earlier) for earlier in histories)


def test_steering_is_read_between_rounds_and_follow_ups_one_at_a_time(api, model):
    first = held(call("bash", command="true"))
    model.script("Go", first, say("One."), say("Two."), say("Three."))
    session_id = api.start("Go")
    first.wait_arrived()

    api.message(session_id, "Later", mode="queue")
    api.message(session_id, "Last", mode="queue")
    api.message(session_id, "Now")
    first.release()

    assert api.wait(session_id)["result"] == "Three."
    assert spoken(model.requests_for("Go")[-1]) == [
        ("user", "Go"),
        ("user", "Now"),
        ("assistant", "One."),
        ("user", "Later"),
        ("assistant", "Two."),
        ("user", "Last"),
    ]


def test_a_message_sent_during_the_answer_is_not_missed(api, model):
    answer = held(say("One."))
    model.script("Go", answer, say("Two."))
    session_id = api.start("Go")
    answer.wait_arrived()

    api.message(session_id, "Also this")
    answer.release()

    assert api.wait(session_id)["result"] == "Two."


def test_after_a_cancel_every_call_has_one_result_and_a_message_continues(api, model):
    commands = ["echo one", "sleep 600", "touch never"]
    model.script("Go", calls(*(call("bash", command=command) for command in commands)), call("bash", command="ls"))
    session_id = api.start("Go")
    eventually(lambda: len(api.events(session_id, "tool.started")) == 2)

    api.message(session_id, "Afterwards", mode="queue")
    api.cancel(session_id)

    assert api.wait(session_id)["status"] == "cancelled"
    done, interrupted, skipped = api.results(session_id)
    assert not done["is_error"]
    assert "outcome is unknown" in interrupted["text"]
    assert "before this call could run" in skipped["text"]

    api.message(session_id, "Go on")
    assert api.wait(session_id)["status"] == "completed"
    assert "never" not in api.results(session_id)[-1]["text"]
    assert [text for _, text in spoken(model.requests_for("Go")[-1])] == ["Go", "Afterwards", "Go on"]


def test_a_message_right_after_a_cancel_restarts_the_session(api, model):
    reply = held(say("Changed course."))
    model.script("Go", reply)
    session_id = api.start("Go")
    reply.wait_arrived()

    api.cancel(session_id)
    api.message(session_id, "Do this instead")
    reply.wait_arrived(2)
    reply.release()

    assert api.wait(session_id)["result"] == "Changed course."
    assert "cancelled" in [event["data"]["status"] for event in api.events(session_id, "session.status")]


def test_a_stream_cut_inside_a_call_is_retried_and_nothing_half_written_runs(api, model):
    model.script("Go", cut(call("bash", command="echo whole")))

    session = api.run("Go")

    assert session["status"] == "completed"
    assert [result["text"].strip() for result in api.results(session["id"])] == ["whole"]
    assert len(api.events(session["id"], "model.retrying")) == 1


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (call("shell", command="ls"), "Use one of: "),
        (raw_call("bash", '{"command": "touch'), "Invalid JSON"),
        (call("write", path="a.txt"), "content: Field required"),
        (raw_call("bash", '{"command": "touch a"}', stop="length"), "output limit"),
    ],
    ids=["unknown-tool", "broken-json", "missing-argument", "cut-short"],
)
def test_a_call_that_cannot_run_gets_an_error_to_act_on(api, model, step, advice):
    model.script("Go", step)

    session = api.run("Go")

    assert session["status"] == "completed"
    assert advice in model.requests_for("Go")[-1].results[0]
    assert not api.events(session["id"], "tool.started")


def test_the_same_failing_call_ends_the_session_until_a_person_speaks(api, model):
    model.script("Go", *[call("read", path="missing.txt")] * limits.MAX_REPEATED_FAILURES)

    session = api.run("Go")

    assert session["status"] == "failed"
    assert "same failing call" in session["error"]
    api.message(session["id"], "Give up on that file")
    assert api.wait(session["id"])["status"] == "completed"


@pytest.mark.parametrize(("limit", "value", "word"), [("MAX_TURNS", 2, "of turns"), ("MAX_MINUTES", 0.002, "minutes")])
def test_limits_end_a_runaway_session_with_the_reason(api, model, settings, limit, value, word):
    setattr(settings, f"RETINUE_{limit}", value)
    model.script("Go", *(call("bash", command=f"sleep 0.1; echo {n}") for n in range(10)))

    session = api.run("Go")

    assert session["status"] == "failed"
    assert word in session["error"]
    assert len(api.results(session["id"])) <= 2


def test_an_empty_reply_is_not_an_answer(api, model):
    replies = iter([say("")])
    model.script("Go", lambda request: next(replies, say("Here it is.")))

    assert api.run("Go")["result"] == "Here it is."


def test_a_long_rate_limit_gives_up_the_slot_and_resumes_by_itself(api, model, monkeypatch):
    monkeypatch.setattr("runners.loop.loop.LONGEST_SLEEP_SECONDS", 0)
    model.script("Go", fail(429, code="rate_limit_exceeded", retry_after=1))

    session = api.run("Go")

    assert session["status"] == "completed"
    statuses = [
        (each["data"]["status"], each["data"]["waiting_for"]) for each in api.events(session["id"], "session.status")
    ]
    assert statuses == [("running", None), ("waiting", "provider"), ("running", None), ("completed", None)]
    assert api.events(session["id"], "model.retrying")[0]["data"]["delay_seconds"] == 1


def test_a_dead_key_fails_at_once_and_a_message_resumes(api, model):
    model.script("Go", fail(401, code="invalid_api_key"))

    session = api.run("Go")

    assert (session["status"], len(model.requests_for("Go"))) == ("failed", 1)
    api.message(session["id"], "Try again")
    assert api.wait(session["id"])["error"] is None


def test_a_made_up_tool_name_does_not_spoil_the_next_request(api, model):
    model.script("Go", call("no such.tool!"))

    assert api.run("Go")["result"] == "Done."
