import pytest

from agents.extensions.services import settings_save
from agents.providers.catalog import PROVIDERS, Tier
from agents.providers.holders import TeamHolder
from agents.providers.services import model_describe
from agents.usage.models import UsageRecord
from tests.fixtures.extensions import switch
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, children, delegate
from tests.servers.model import call, calls, fail, say

PLAN = call("tasks", action="add", tasks=[{"id": "a", "title": "Write it", "acceptance": "It exists"}])
WRITE = call("write", path="file", content="text")


@pytest.fixture
def prewalk(api, worker, model, actor_as):
    """Switches it on, with the session's model in the tier `own` and a model "cheap" in the low one."""

    def configure(own=Tier.HIGH, **values):
        admin = actor_as("admin")
        for name, tier in (("scripted", own), ("cheap", Tier.LOW)):
            model_describe(holder=TeamHolder(admin), provider=PROVIDERS["openai-compatible"], model=name, tier=tier)
        switch(admin, on=["prewalk"])
        settings_save(actor=admin, name="prewalk", values=values)

    return configure


def turns(model, marker):
    return [request for request in model.requests_for(marker) if request.tools]


def test_a_cheaper_model_carries_on_after_the_plan_and_the_first_good_edit(api, model, prewalk, team):
    prewalk()
    miss = call("edit", path="absent", old_text="a", new_text="b")
    model.script("Build", WRITE, PLAN, miss, WRITE, call("read", path="file"), say("Built."), say("Explained."))

    session_id = api.run("Build")["id"]
    api.message(session_id, "Explain it.")
    assert api.wait(session_id)["result"] == "Explained."

    asked = turns(model, "Build")
    assert [each.model for each in asked] == ["scripted"] * 4 + ["cheap"] * 2 + ["scripted"]
    before, after = ([(message.role, message.text) for message in each.messages] for each in asked[3:5])
    assert after[: len(before)] == before
    stand_ins = UsageRecord.objects.of(team.pk).exclude(instead_of="").values_list("model", "instead_of")
    assert list(stand_ins) == [("openai-compatible/cheap", "openai-compatible/scripted")] * 2


@pytest.mark.parametrize("own", [Tier.LOW, None])
def test_a_model_that_is_not_known_to_be_dearer_stays(api, model, prewalk, own):
    prewalk(own)
    model.script("Build", PLAN, WRITE)

    api.run("Build")

    assert [each.model for each in turns(model, "Build")] == ["scripted"] * 3


def test_the_sessions_model_returns_when_the_cheaper_one_overflows(api, model, prewalk):
    prewalk()
    too_long = fail(400, code="context_length_exceeded", message="maximum context length is 10 tokens", times=None)
    model.script("Build", PLAN, WRITE, lambda request: too_long if request.model == "cheap" else say("Built."))

    session = api.run("Build")

    assert (session["status"], session["model"]) == ("completed", "openai-compatible/scripted")


def test_edits_wait_for_an_approved_plan(api, model, prewalk):
    prewalk(approve_plan=True)
    model.script("Build", WRITE, PLAN, calls(WRITE, WRITE), calls(WRITE, WRITE), say("Built."))
    session_id = api.start("Build")

    for number, answer in enumerate([{"approve": False, "note": "Smaller."}, {"approve": True}]):
        opened = eventually(lambda number=number: api.events(session_id, "request.opened")[number:])[0]["data"]
        assert "Write it" in opened["detail"]
        api.post(f"/sessions/{session_id}/answers", json={"request_id": opened["request_id"], **answer})

    assert api.wait(session_id)["model"] == "openai-compatible/cheap"
    writes = [each for each in api.results(session_id) if each["name"] == "write"]
    assert [each["is_error"] for each in writes] == [True, True, True, False, False]
    assert "Smaller." in writes[1]["text"]


def test_unattended_nobody_approves_the_plan(api, model, prewalk):
    prewalk(approve_plan=True)
    model.script("Build", PLAN, WRITE)

    session = api.run("Build", unattended=True)

    assert api.results(session["id"])[1]["text"].startswith("Nobody approved the plan")


def test_commands_and_subagents_that_can_write_wait_for_the_plan_too(api, model, prewalk):
    prewalk(approve_plan=True)
    round_it = calls(call("bash", command="touch file"), delegate("Write it"))
    model.script("Build", delegate("Look", "explore"), WAIT, PLAN, round_it)

    session_id = api.run("Build", unattended=True)["id"]

    assert [each["is_error"] for each in api.results(session_id)] == [False] * 3 + [True] * 2
    assert [child["subagent"] for child in children(api, session_id)] == ["explore"]
