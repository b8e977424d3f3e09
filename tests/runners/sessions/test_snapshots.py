"""What a session started with, it keeps."""

from agents.extensions import selection
from agents.extensions.services import selection_save, settings_save, switched_on
from agents.llm.messages import ThinkingLevel
from agents.providers.services import default_set
from runners.sessions import snapshot
from runners.sessions.models import Session
from skills import sets as skill_sets
from subagents import catalog
from subagents import sets as subagent_sets
from tests.fixtures.skills import REPOSITORY, skill_md
from tests.fixtures.subagents import WAIT, delegate, offer_tiers
from tests.servers.model import call, calls, held


def test_every_kind_of_configuration_changes_while_a_root_and_its_child_run(
    worker, api, model, skills, github, team, actor_as
):
    admin = actor_as("admin")
    offer_tiers(admin)
    default_set(actor=admin, model="openai-compatible/scripted", thinking=ThinkingLevel.LOW)
    [skill] = skills.install({"g/SKILL.md": skill_md("greet", body="Old greeting.")})
    scribe = catalog.subagent_create(actor=admin, name="scribe", description="Old scribe.", instructions="Old rules.")
    doomed = catalog.subagent_create(actor=admin, name="doomed", description="Doomed one.", instructions="Last words.")
    use_everything = calls(call("skill", name="greet"), delegate("Late", "explore"), delegate("Last", "doomed"))
    root_thinks, child_thinks = held(use_everything), held(use_everything)
    model.script("Old root", delegate("Old child", "scribe"), root_thinks, WAIT)
    model.script("Old child", child_thinks, WAIT)
    root = api.start("Old root")
    root_thinks.wait_arrived()
    child_thinks.wait_arrived()

    default_set(actor=admin, model="openai-compatible/large", thinking=ThinkingLevel.HIGH)
    on = switched_on(selection.standings(team.pk, {}))
    selection_save(actor=admin, chosen=on - {"ask-user"}, seen=on, lacking={})
    settings_save(actor=admin, name="subagents", values={"depth": 1})
    github.commit(REPOSITORY, {"g/SKILL.md": skill_md("greet", body="New greeting.")})
    assert skills.refresh(skill).json()["changed"]
    catalog.built_in_update(actor=admin, key="explore", fields={"name": "scout", "instructions": "New map."})
    changes = {"description": "New scribe.", "instructions": "New rules.", "model": "low"}
    catalog.subagent_update(actor=admin, subagent_id=scribe.pk, fields=changes)
    catalog.subagent_delete(actor=admin, subagent_id=doomed.pk)
    catalog.subagent_create(actor=admin, name="fresh", description="New one.", instructions="New too.")
    model.script("New root", call("skill", name="greet"), delegate("New child", "scribe"), WAIT)
    assert api.run("New root")["status"] == "completed"
    for collect in (snapshot.collect_unused, skill_sets.collect_unused, subagent_sets.collect_unused):
        collect()
    subagent_sets.offers.cache_clear()
    root_thinks.release()
    child_thinks.release()
    assert api.wait(root)["status"] == "completed"
    api.message(root, "One more thing.")
    assert api.wait(root)["status"] == "completed"

    for marker in ("Old root", "Old child"):
        first, *later = model.requests_for(marker)
        assert {(each.model, each.system, str(each.tools)) for each in later} == {
            ("scripted", first.system, str(first.tools))
        }
        assert all(text in first.system for text in ("Old scribe.", "Doomed one.", "- explore:"))
        assert any("Old greeting." in result for result in later[-1].results)
    assert "ask_user" in model.requests_for("Old root")[-1].tool_names
    assert "Old rules." in model.requests_for("Old child")[-1].system
    late, last = model.requests_for("Late"), model.requests_for("Last")
    assert [(each.model, "New map." in each.system) for each in late] == [("small", False)] * 2
    assert [(each.model, "Last words." in each.system) for each in last] == [("scripted", True)] * 2

    new_root, new_child = model.requests_for("New root")[-1], model.requests_for("New child")[-1]
    assert (new_root.model, new_child.model) == ("large", "small")
    assert all(text in new_root.system for text in ("New scribe.", "New one.", "- scout:"))
    assert "Doomed one." not in new_root.system
    assert "New greeting." in new_root.results[0]
    assert "ask_user" not in new_root.tool_names
    assert "New rules." in new_child.system
    assert "agent" not in new_child.tool_names

    # A made-up model takes no thinking level on the wire, so this is read where each call takes it from.
    sessions = Session.objects.of(team.pk)
    assert {(each.root_id == root, each.model_choice["thinking"]) for each in sessions} == {
        (True, "low"),
        (False, "high"),
    }
