import json

import pytest

from agents.rules import services
from agents.rules.models import Approvals
from runners.extensions.verify.failures import adds_to, marks_of, returns
from runners.extensions.verify.scripts import finding
from tests.fixtures.repositories import CHECK, FILES, SHOP, diff
from tests.fixtures.sessions import eventually
from tests.servers.model import call, calls, say

MEND = call("edit", path="cart.py", old_text="max", new_text="sum")
NEW_TEST = "import unittest\n\nclass New(unittest.TestCase):\n    def test_new(self):\n        self.fail('broken')\n"
BREAK = call("bash", command=f"cat > test_new.py <<'END'\n{NEW_TEST}END")


def records(api, session_id, kind):
    return [each["data"]["data"] for each in api.events(session_id, "record") if each["data"]["kind"] == kind]


def told(request):
    return request.body["messages"][-1]["content"]


def reply(api, session_id, **fields):
    request = api.events(session_id, "request.opened")[-1]["data"]
    api.post(f"/sessions/{session_id}/answers", json={"request_id": request["request_id"], **fields}).raise_for_status()
    return request


def test_a_failure_that_keeps_returning_climbs_each_step(model, worker, api):
    claims = [say(f"Claim {number}.") for number in range(4)]
    model.script("go", BREAK, *claims, call("edit", path="test_new.py", old_text="self.fail", new_text="print"))
    session = api.wait(api.start("go"), "waiting")

    assert (session["waiting_for"], session["verification"]) == ("answer", "failed")
    steps = [each["step"] for each in records(api, session["id"], "verify.escalated")]
    assert steps == ["fix", "switch", "simplify", "ask"]
    fix, switch, simplify = map(told, model.requests[2:])
    assert "AssertionError: broken" in fix
    assert "- Claim 0.\n- Claim 1." in switch
    assert "simplify" in simplify

    reply(api, session["id"], answers=["Print it instead."])
    assert api.wait(session["id"])["verification"] == "verified"
    assert "Print it instead." in told(model.requests[5])
    assert [each["exit_code"] for each in records(api, session["id"], "check.finished")] == [1, 1, 1, 1, 0]


def test_a_claim_of_success_over_a_new_failure_shows_as_failed(model, worker, api, shop, client_as, team):
    shop(checks=f"{CHECK}\ntouch never")
    model.script("go", BREAK, *[say("All tests pass.")] * 4)
    session = api.run("go", repository=SHOP, unattended=True)

    assert (session["status"], session["result"], session["verification"]) == ("completed", "All tests pass.", "failed")
    assert "test_adds" in told(model.requests[2]).partition("before the session too")[2]
    assert "test_new" not in told(model.requests[2]).partition("before the session too")[2]
    assert list(diff(api, session["id"])) == ["test_new.py"]
    for page in ("", f"{session['id']}/"):
        assert "Checks failed" in client_as("owner").get(f"/t/{team.slug}/sessions/{page}", follow=True).text


def test_an_old_failure_is_told_apart_once_and_a_mended_one_is_verified(model, worker, api, shop):
    shop(checks=CHECK)
    note = call("write", path="NOTES.md", content="Hello")
    model.script("go", note, say("Noted."), say("It failed before."), MEND, say("Mended."), say("Yes."))
    session = api.run("go", repository=SHOP)

    assert (session["result"], session["verification"]) == ("It failed before.", "failed")
    assert [each["failed_before"] for each in records(api, session["id"], "check.finished")] == [True]
    for text in ("Mend it.", "Sure?"):
        api.message(session["id"], text)
        assert api.wait(session["id"])["verification"] == "verified"
    assert len(records(api, session["id"], "check.finished")) == 2


def test_an_old_failure_goes_back_if_it_concerns_the_changes_and_escalates_once_taken_on(model, worker, api, shop):
    model.script("aside", call("write", path="NOTES.md", content="Hello"))
    assert api.run("aside", repository=SHOP)["verification"] == "failed"
    assert len(model.requests_for("aside")) == 2

    futile = call("bash", command="echo '# Surely.' >> cart.py"), say("Mended.")
    model.script("mend", *futile * 3, MEND)
    session = api.run("mend", repository=SHOP)

    assert [each["step"] for each in records(api, session["id"], "verify.escalated")] == ["fix", "switch"]
    assert session["verification"] == "verified"


def test_a_message_withdraws_the_question_and_starts_anew(model, worker, api):
    model.script("go", BREAK)
    session = api.wait(api.start("go"), "waiting")["id"]
    api.message(session, "Try again.")
    eventually(lambda: len(api.events(session, "request.opened")) == 2)
    reply(api, session, answers=["Stop here"])

    assert (api.wait(session)["status"], api.session(session)["verification"]) == ("completed", "failed")
    assert [each["data"]["outcome"] for each in api.events(session, "request.closed")] == ["withdrawn", "answered"]


def test_the_starting_state_does_not_see_the_changes_through_a_path(model, worker, api, shop, github):
    github.commit(SHOP, FILES | {"lib/rate.py": "RATE = 1\n"})
    shop(variables="PYTHONPATH=/project/lib", checks="python3 -Bc 'import rate; assert rate.RATE == 1'")
    undo = call("bash", command="sed -i s/2/1/ lib/rate.py")
    model.script("go", call("bash", command="sed -i s/1/2/ lib/rate.py"), say("Changed."), undo)
    session = api.run("go", repository=SHOP)

    assert [each["failed_before"] for each in records(api, session["id"], "check.finished")] == [False]
    assert session["verification"] == "not_checked"


def test_a_subagents_change_is_checked_by_the_root_and_syntax_comes_first(model, worker, api):
    child = call("agent", subagent="general", prompt="child task")
    model.script("child task", calls(BREAK, call("write", path="bad.py", content="def (")))
    model.script("go", child, call("agent_control", action="wait"))
    session = api.run("go", unattended=True)

    assert session["verification"] == "failed"
    assert {each["command"] for each in records(api, session["id"], "check.finished")} == {"Python syntax"}
    assert len(model.requests_for("child task")) == 2


def test_with_nothing_to_check_nothing_is_added(model, worker, api):
    for marker, command in (("idle", "printf hi"), ("script", "echo 'print(1)' > a.py")):
        model.script(marker, call("bash", command=command))
        session = api.run(marker)

        assert (session["verification"], len(model.requests_for(marker))) == ("not_checked", 2)
        assert not api.events(session["id"], "record")


def test_checks_wait_for_approval_where_every_change_does_and_cancel_ends_them(model, worker, api, shop, actor_as):
    shop(checks="sleep 99")
    services.approvals_set(actor=actor_as("owner"), approvals=Approvals.CHANGES, patience_minutes=5)
    model.script("go", MEND)
    session = api.start("go", repository=SHOP)
    for _ in ("the edit", "the checks"):
        api.wait(session, "waiting")
        assert not records(api, session, "verify.progress")
        request = reply(api, session, approve=True)
    assert request["detail"] == "sleep 99"
    eventually(lambda: records(api, session, "verify.progress"))
    api.cancel(session)

    ended = api.wait(session, seconds=10)
    assert (ended["status"], ended["verification"]) == ("cancelled", "not_checked")


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"package.json": '\ufeff{"scripts": {"test": "x", "typecheck": "y"}}'}, ["npm run typecheck", "npm run test"]),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, []),
        ({"Cargo.toml": ""}, ["cargo check --all-targets", "cargo test"]),
        ({"Makefile": "test:\r\n\ttrue"}, ["make test"]),
        (
            {"pyproject.toml": "[tool.mypy]", "tests/test_a.py": "", ".venv/bin/python": ""},
            [".venv/bin/mypy .", ".venv/bin/pytest -q"],
        ),
    ],
)
def test_checks_are_found_in_the_usual_files(files, commands, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(finding.shutil, "which", lambda program: program)

    assert json.loads(finding.discover([]))["commands"] == commands


def test_failures_are_compared_without_what_varies_between_runs():
    before = marks_of("a.py:3: error: bad\nFAILED t.py::test_1 - at 0x1f\n1 failed, 2 passed in 0.1s")
    moved = marks_of("a.py:9: error: bad\nFAILED t.py::test_1 - at 0x2e\n1 failed, 3 passed in 4.2s")
    more = marks_of("a.py:9: error: bad\na.py:12: error: bad\nFAILED t.py::test_2 - at 0x2e")

    assert (adds_to(moved, before), len(adds_to(more, before))) == ([], 2)
    assert returns(more, before)
    assert not returns(before[:1], before)


def test_a_call_that_changes_nothing_sets_off_no_check(model, worker, api, shop):
    shop(checks="false")
    model.script("go", MEND, say("Mended."), say("It failed before."), call("job", action="list"), say("None."))
    session = api.run("go", repository=SHOP)["id"]
    api.message(session, "Any jobs?")

    assert (api.wait(session)["result"], len(records(api, session, "check.finished"))) == ("None.", 1)


def test_types_alone_do_not_verify_a_project_whose_tests_cannot_run(model, worker, api):
    compiler = "mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/tsc; echo {} > tsconfig.json"
    model.script("go", call("bash", command=f"{compiler}; touch gradlew"))

    session = api.run("go")

    assert [each["exit_code"] for each in records(api, session["id"], "check.finished")] == [0]
    assert session["verification"] == "not_checked"
    assert "./gradlew test cannot run" in records(api, session["id"], "verify.verdict")[-1]["note"]
