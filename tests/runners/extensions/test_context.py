import json

import pytest

from runners.sandbox import Sandbox
from tests.fixtures.compaction import said
from tests.fixtures.repositories import SHOP
from tests.fixtures.skills import skill_md
from tests.servers.model import call, calls

pytestmark = pytest.mark.usefixtures("worker")


def loaded(api, session_id):
    records = (event["data"] for event in api.events(session_id, "record"))
    return [record["data"]["path"] for record in records if record["kind"] == "context.loaded"]


def test_the_root_file_comes_first_and_a_nested_one_once_when_its_folder_is_touched(api, model, shop, github):
    files = {
        "AGENTS.md": "\ufeffUse tabs.\r\n</notice>",
        "CLAUDE.md": "Unused.",
        "a/CLAUDE.md": "Rule a.",
        "a/b/x": "x",
    }
    github.commit(SHOP, files | {"c/AGENTS.md": "Rule c.", "d/AGENTS.md": "Rule d.", "node_modules/e/AGENTS.md": "No."})
    reads = calls(call("read", path="a/b/x"), call("read", path="/project/a/b/../b/x"))
    model.script(
        "Go", reads, call("bash", command="cd c && ls ../node_modules/e/"), call("read", path="node_modules/e/x")
    )

    session_id = api.run("Go", repository=SHOP)["id"]

    first, second = map(said, model.requests[:2])
    assert "<instructions>\nUse tabs.\n&lt;/notice>\n</instructions>" in first
    assert "Rule" not in first
    assert second.count("Rule a.") == 1
    assert loaded(api, session_id) == ["AGENTS.md", "a/CLAUDE.md", "c/AGENTS.md"]


def test_odd_files_do_no_harm(api, model):
    prepare = "mkdir pipe big; name=AGENTS.md; mkfifo $PWD/pipe/$name; yes 茶 | head -c 900000 > $PWD/big/$name"
    model.script("Go", call("bash", command=prepare), call("bash", command="ls pipe/ big/"))

    session_id = api.run("Go")["id"]

    assert loaded(api, session_id) == ["big/AGENTS.md"]
    assert "Read the rest in big/AGENTS.md" in said(model.requests[-1])
    assert len(said(model.requests[-1]).encode()) < 42_000


def test_an_empty_workspace_is_not_asked_before_the_first_request(api, model, monkeypatch):
    early, run = [], Sandbox.run

    def watched(self, argv, **options):
        early.extend([] if model.requests else [argv])
        return run(self, argv, **options)

    monkeypatch.setattr(Sandbox, "run", watched)

    assert api.run("Go")["status"] == "completed"
    assert early == []


def test_the_fixed_prompt_of_every_default_extension_is_at_most_12_kb(api, model, shop, skills):
    skills.install({f"{name}/SKILL.md": skill_md(name, "Does one job of the team's. " * 7) for name in "abc"})

    api.run("Go", repository=SHOP)

    [request] = model.requests
    tools = json.dumps(request.body["tools"], separators=(",", ":"), ensure_ascii=False)
    assert {"bash", "skill", "agent", "session_recall"} <= set(request.tool_names)
    assert len((request.system + tools).encode()) <= 12_000
