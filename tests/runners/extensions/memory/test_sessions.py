import json

import pytest
from django.urls import reverse

from runners.extensions.memory.models import Note
from tests.fixtures.mcp import add
from tests.fixtures.memory import note, recall, remember, run_as, switch_memory, texts
from tests.fixtures.repositories import SHOP, TOKEN
from tests.fixtures.subagents import WAIT, delegate, notices
from tests.servers.mcp_server import mcp_server
from tests.servers.model import call

RULE = "Deployments wait until Monday."


@pytest.fixture(autouse=True)
def _memory_on(worker, actor_as):
    switch_memory(actor_as("admin"))


def heard(model):
    return json.dumps(model.requests[-1].body)


def test_a_note_is_given_to_the_next_session_and_to_no_other_team(api, model, team, actor_as):
    switch_memory(actor_as("outsider"))
    model.script("Learn", remember(RULE), remember(f" {RULE.upper()}\r\n"), remember("Tests use pytest."))
    first = api.run("Learn")
    model.script("Deploy", recall("testing"), recall("unheard"))

    api.run("Deploy the shop")

    opening, *_, last = model.requests_for("Deploy the shop")
    [given] = notices(opening)
    assert (RULE in given, first["id"] in given, "<untrusted" in given, "pytest" in given) == (True, True, True, False)
    assert (opening.system, opening.body["tools"]) == (model.requests[0].system, model.requests[0].body["tools"])
    assert ("Tests use pytest." in last.results[0], last.results[1]) == (True, "No note matches.")
    assert texts(team) == [RULE, "Tests use pytest."]
    run_as(actor_as("outsider"), "Deploy ours")
    assert ("Monday" in heard(model), "pytest" in heard(model)) == (False, False)


def test_a_personal_note_enters_only_that_persons_private_sessions(api, model, team, actor_as):
    model.script("Learn", remember(RULE, scope="team"))
    run_as(actor_as("member"), "Learn", private=True)
    model.script("Deploy", recall("deployments"))

    for who, private, told in [("member", True, True), ("member", False, False), ("owner", True, False)]:
        run_as(actor_as(who), "Deploy", private=private)
        assert ("Monday" in heard(model)) == told, (who, private)
    api.run("Deploy")
    assert "Monday" not in heard(model)
    assert Note.objects.of(team.pk).get().owner == actor_as("member").user


def test_a_repositorys_note_stays_with_it_and_children_only_read(api, model, team, shop):
    note(team, "Deployments of the blog use rsync.", repository="acme/blog")
    model.script("Learn", remember(RULE), delegate("Errand", "explore"), WAIT)
    model.script("Errand", recall("deployment"), remember("From a child."))

    api.run("Learn", repository=SHOP)

    recalled, refused = model.requests_for("Errand")[-1].results
    assert (RULE in recalled, "rsync" in recalled, "not run" in refused) == (True, False, True)
    assert Note.objects.of(team.pk).get(text=RULE).repository == SHOP
    api.run("Deploy")
    assert not notices(model.requests[-1])


def test_private_text_and_stored_secrets_enter_no_note(api, model, team, shop):
    model.script(
        "Plan",
        remember("The launch is called FALCON."),
        remember("The launch <private>on 3 May </private>needs a review."),
        remember(f"Push with {TOKEN}."),
        remember("<private>All of it"),
        remember("word " * 300),
    )

    session = api.run("Plan the launch. <Private>The launch is Falcon.</private>")

    assert texts(team) == ["Push with [secret].", "The launch needs a review."]
    assert [each["is_error"] for each in api.results(session["id"])] == [True, False, False, True, True]


def test_switching_off_reaches_new_sessions_and_deletes_nothing(api, model, team, client_as):
    admin = client_as("admin")
    note(team, RULE)

    admin.post("/t/acme/memory/", {"switch": "off"})
    api.run("Deploy")

    assert ("memory" in model.requests[-1].tool_names, "Monday" in heard(model)) == (False, False)
    assert "Team memory is switched off" in admin.get(reverse("extensions", args=["acme"])).text
    assert RULE in admin.get("/t/acme/memory/").text
    admin.post("/t/acme/memory/", {"switch": "on"})
    api.run("Deploy")
    assert "Monday" in heard(model)


def test_memory_and_mcp_add_under_1_kb_and_the_prompt_stays_within_12_kb(api, model, mcp_admin, shop):
    def size(tools):
        return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())

    with mcp_server() as server:
        add(mcp_admin, server.url)
    model.script("Go", call("mcp", action="search"))

    api.run("Go", repository=SHOP)

    request = model.requests[-1]
    ours = [tool for tool in request.body["tools"] if tool["function"]["name"] in ("mcp", "memory")]
    assert len(ours) == 2
    assert size(ours) < 1000
    assert len(request.system.encode()) + size(request.body["tools"]) <= 12_000
    assert "No remote tool is allowed" in request.results[0]
