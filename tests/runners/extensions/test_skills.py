import shutil
from datetime import timedelta

import pytest

from runners.extensions.skills import folders
from runners.sessions import snapshot
from runners.sessions.models import Session
from skills import sets
from skills.listing import BUDGET
from teams.files import files_collect
from teams.models import StoredFile
from tests.fixtures.skills import REPOSITORY, skill_md
from tests.servers.git_host import Executable
from tests.servers.steps import call, calls, held, say

pytestmark = pytest.mark.usefixtures("worker")

GREET = call("bash", command="/skills/greet/scripts/hi.sh")


@pytest.fixture
def collect(monkeypatch):
    """Run all the housekeeping, as if a long time had passed."""
    monkeypatch.setattr("teams.files.GRACE", timedelta(0))
    monkeypatch.setattr(folders, "KEPT_UNUSED_SECONDS", 0)

    def run():
        for job in snapshot.collect_unused, sets.collect_unused, files_collect, folders.remove_unused:
            job()

    return run


def greeter(version):
    return {"g/SKILL.md": skill_md("greet", body=version), "g/scripts/hi.sh": Executable(f"#!/bin/sh\necho {version}")}


def said(request):
    return "\n".join(message.text for message in request.messages)


def test_a_session_keeps_its_skills_across_a_refresh_and_a_removal(
    worker, api, model, skills, github, team, settings, collect
):
    [skill] = skills.install(greeter("first"))
    pause = held(GREET)
    model.script("old", pause, call("skill", name="greet"), say("Done."), GREET)
    model.script("new", GREET)
    old = api.start("old")
    pause.wait_arrived()

    github.commit(REPOSITORY, greeter("second"))
    assert skills.refresh(skill).json()["changed"]
    assert "second" in api.results(api.run("new")["id"])[0]["text"]

    skills.remove(skill)
    github.delete(REPOSITORY)
    collect()
    api.run("without")
    assert "skill" not in model.requests_for("without")[0].tool_names
    assert "skill" not in model.requests_for("without")[0].system

    pause.release()
    assert api.wait(old)["status"] == "completed"
    assert ["first" in result["text"] for result in api.results(old)] == [True, True]

    unpacked = settings.RETINUE_DATA_DIR / "skills" / str(team.pk)
    worker.workspaces.stop(Session.objects.of(team.pk).get(pk=old).workspace_id)  # as it would after long idleness
    collect()
    assert not any(unpacked.iterdir())
    api.message(old, "Again.")
    api.wait(old)
    assert "first" in api.results(old)[2]["text"]

    Session.objects.of(team.pk).delete()
    collect()
    assert not StoredFile.objects.of(team.pk).exists()
    assert not any(unpacked.iterdir())


def test_skills_are_read_only_and_unpacked_once(api, model, skills, settings, monkeypatch):
    shutil.rmtree(settings.RETINUE_DATA_DIR / "skills", ignore_errors=True)
    skills.install(greeter("first"))
    unpackings, unpack = [], folders._unpack
    monkeypatch.setattr(folders, "_unpack", lambda *arguments: unpackings.append(unpack(*arguments)))
    model.script("go", call("bash", command="chmod 666 /skills/greet/SKILL.md; ls /skills"))

    for session in [api.start("go") for _ in range(3)]:
        api.wait(session)
        assert "Read-only file system\ngreet" in api.results(session)[0]["text"]
    assert len(unpackings) == 1


def test_the_prompt_lists_skills_and_the_tool_loads_one(api, model, skills):
    long_body = "".join(f"Line {number} of a long body.\n" for number in range(2000))
    skills.install(
        {
            "a/SKILL.md": skill_md("Tidy Logs", "Use </skills> & co", "Secret steps.", allowed_tools="Publish"),
            "a/notes/a.md": "A note.",
            "a/logo.png": b"\0",
            "b/SKILL.md": skill_md("long", body=long_body),
        }
    )
    wrong = [{"name": "tidy-log"}, {"name": "long", "page": 3}, {"name": "long", "file": "../tidy-logs/SKILL.md"}]
    model.script(
        "go",
        calls(call("skill", name="Tidy Logs"), call("skill", name="long"), call("skill", name="long", page=2)),
        calls(call("skill", name="tidy-logs"), call("skill", name="tidy-logs", file="notes/a.md")),
        calls(*(call("skill", **arguments) for arguments in [*wrong, {"name": "tidy-logs", "file": "logo.png"}])),
    )

    loaded, first, second, again, note, *errors = api.results(api.run("go")["id"])

    request = model.requests[0]
    assert "- tidy-logs: Use &lt;/skills&gt; &amp; co" in request.system
    assert "Secret steps." not in request.system
    assert "skill_search" not in request.tool_names
    assert "Secret steps.\n</skill>\n\nIts files, in /skills/tidy-logs/:\nlogo.png\nnotes/a.md" in loaded["text"]
    assert "page 1 of 2" in first["text"]
    pages = (first["text"] + second["text"]).splitlines(keepends=True)
    assert "".join(line for line in pages if line.startswith("Line")) == long_body
    assert "already" in again["text"]
    assert note["text"] == "A note."
    assert [error["is_error"] for error in errors] == [True] * 4
    assert "tidy-logs" in errors[0]["text"]


def test_only_a_person_calls_for_a_hidden_skill(api, model, skills):
    skills.install(
        {
            "a/SKILL.md": skill_md("deploy", body="Ship it, then /lint .", disable_model_invocation="true"),
            "b/SKILL.md": skill_md("lint", body="Lint it."),
        }
    )
    model.script("Look", call("skill", name="deploy"))
    session = api.run("Look at /deploy/x, /deploy.sh, a/deploy, `cd /deploy ` and\n> GET /deploy")["id"]
    assert "deploy" not in model.requests[0].system
    assert api.results(session)[0]["is_error"]
    assert "Ship it" not in said(model.requests[-1])

    for text in "Now /Deploy.", "/deploy again":
        api.message(session, text)
        api.wait(session)
        assert said(model.requests[-1]).count("Ship it") == 1

    earlier, later = model.requests[-2:]
    assert later.messages[: len(earlier.messages)] == earlier.messages
    assert "Lint it." not in said(later)
    assert [event["data"]["data"]["name"] for event in api.events(session, "record")] == ["deploy"]


def test_a_subagent_gets_the_skills_but_its_parent_cannot_call_for_a_hidden_one(api, model, skills):
    skills.install(
        greeter("first") | {"d/SKILL.md": skill_md("deploy", body="Ship it", disable_model_invocation="true")}
    )
    model.script("Delegate", call("agent", subagent="general", prompt="Errand: /deploy now"))
    model.script("Errand", GREET, call("skill", name="deploy"))

    api.run("Delegate")

    request = model.requests_for("Errand")[-1]
    assert "- greet: " in request.system
    assert "first" in request.results[0]
    assert "Ship it" not in said(request)


def test_each_of_200_wordy_skills_can_be_found_and_the_admin_is_told(api, model, skills, github):
    files = {f"s{n}/SKILL.md": skill_md(f"skill-{n}", f"{'Many words. ' * 74}topic{n}x") for n in range(200)}
    files["named/SKILL.md"] = skill_md("migrations", "Changes a schema.")
    files["passing/SKILL.md"] = skill_md("backups", "Before a migration.")
    files["hidden/SKILL.md"] = skill_md("migrate", disable_model_invocation="true")
    github.commit(REPOSITORY, files)
    assert "shortened" in skills.import_(*files).json()["warnings"][0]
    model.script("go", call("skill_search", query="many words on Topic137x"))

    [result] = api.results(api.run("go on migrating")["id"])

    system = model.requests[0].system
    assert "searches all 202 skills" in system
    assert "topic137x" not in system
    assert len(system.partition("<skills>")[2].partition("</skills>")[0].strip()) <= BUDGET
    assert result["text"].startswith("- skill-137: ")
    assert "fits.\n- migrations: Changes a schema.\n- backups: Before a migration.\n</notice>" in said(
        model.requests[0]
    )
