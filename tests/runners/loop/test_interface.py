"""The extension interface, through an extension of the test's own."""

import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone
from pydantic import BaseModel

from agents.extensions import registry
from agents.extensions.manifest import Manifest
from runners.loop.interface import Deny, Effect, Extension, Result, SendBack, Tool, Wait
from runners.models import Session
from runners.sessions import inbox
from runners.sessions.events import Recorded
from runners.sessions.states import WaitingFor
from tests.servers.model import call, calls, say

both_reads_running = threading.Barrier(2, timeout=10)


class Nothing(BaseModel):
    pass


class Probe(Extension):
    def tools(self):
        def tool(name, run, effect):
            return Tool(name=name, description=name, arguments=Nothing, effects=frozenset({effect}), run=run)

        return [
            replace(tool("listen", self.listen, Effect.NETWORK), idempotent=True),
            replace(tool("nap", self.nap, Effect.NETWORK), idempotent=True),
            tool("meet", lambda call: Result(f"met {both_reads_running.wait()}"), Effect.READS),
            tool("crash", lambda call: 1 / 0, Effect.RUNS),
            tool("forbidden", lambda call: Result("ran"), Effect.RUNS),
        ]

    def listen(self, call):
        heard = self.session.records("probe.news")
        return Result(heard[-1].data["word"]) if heard else Wait(WaitingFor.ANSWER)

    def nap(self, call):
        if self.session.records("probe.napped"):
            return Result("rested")
        self.session.record("probe.napped", {}, internal=True)
        return Wait(WaitingFor.ANSWER, timezone.now() + timedelta(seconds=0.1))

    def prompt(self):
        return "The probe is on."

    def on_start(self):
        self.session.record("probe.started", {"public": True}, text="Only the model reads this.")

    def before_request(self, draft):
        return replace(draft, model=draft.model.model_copy(update={"name": "chosen"}))

    def before_tool(self, call):
        return Deny("Not allowed.") if call.tool.name == "forbidden" else None

    def after_tool(self, call, result):
        return replace(result, text=f"{result.text} (seen)")

    def before_finish(self, answer):
        return SendBack("Say more.") if answer == "Short." else None


@pytest.fixture(autouse=True)
def _probe_installed(monkeypatch, worker):
    manifest = Manifest(name="probe", description="For tests.", version="1", runtime=f"{__name__}.Probe")
    monkeypatch.setitem(registry.installed(), "probe", manifest)


def test_each_hook_has_its_effect(api, model):
    model.script("Go", calls(call("forbidden"), call("crash")), say("Short."), say("Longer."))

    session = api.run("Go")

    assert (session["result"], session["model"]) == ("Longer.", "openai-compatible/chosen")
    last = model.requests_for("Go")[-1]
    assert "The probe is on." in last.system
    assert last.results == ["Not allowed.", "crash failed unexpectedly. The server's log has the cause. (seen)"]
    assert "Say more." in last.messages[-1].text
    assert b"Only the model reads this." in last.raw
    assert {"kind": "probe.started", "data": {"public": True}} in [
        e["data"] for e in api.events(session["id"], "record")
    ]


def test_neighbouring_reads_run_together(api, model):
    model.script("Go", calls(call("meet"), call("meet")))

    session = api.run("Go")

    assert sorted(result["text"] for result in api.results(session["id"])) == ["met 0 (seen)", "met 1 (seen)"]


def test_a_waiting_tool_holds_no_slot_and_resumes_on_news(api, model, worker):
    model.script("Go", call("listen"))
    session_id = api.start("Go")
    assert api.wait(session_id, "waiting")["waiting_for"] == "answer"

    api.message(session_id, "Meanwhile")
    inbox.send_news(Session.unscoped.get(pk=session_id), Recorded(kind="probe.news", data={"word": "yes"}))

    assert api.wait(session_id)["status"] == "completed"
    result, message = model.requests_for("Go")[-1].messages[-2:]
    assert (result.text, message.text) == ("yes (seen)", "Meanwhile")
    assert len(api.events(session_id, "tool.started")) == 1


def test_a_wait_ends_at_its_time(api, model):
    model.script("Go", call("nap"))

    assert api.results(api.run("Go")["id"])[0]["text"] == "rested (seen)"


def test_news_does_not_revive_a_cancelled_session(api, model):
    model.script("Go", call("listen"))
    session_id = api.start("Go")
    api.wait(session_id, "waiting")

    api.cancel(session_id)
    inbox.send_news(Session.unscoped.get(pk=session_id), Recorded(kind="probe.news", data={"word": "late"}))

    assert api.session(session_id)["status"] == "cancelled"
    assert [result["is_error"] for result in api.results(session_id)] == [True]


def test_a_session_whose_extension_was_removed_says_so(api):
    session_id = api.start("")
    del registry.installed()["probe"]

    api.message(session_id, "Go")

    assert "probe, which is no longer installed" in api.wait(session_id)["error"]
