"""`retinue skills`, `subagents`, `sessions` and `savings`."""

import json

import pytest
from typer.testing import CliRunner

from retinue.cli.main import app
from tests.fixtures.checkouts import write
from tests.fixtures.skills import REPOSITORY, skill_md
from tests.servers.model import call, say


@pytest.fixture
def retinue(api, web, team):
    key = api.headers["Authorization"].removeprefix("Bearer ")
    runner = CliRunner(env={"RETINUE_URL": web, "RETINUE_TEAM": team.slug, "RETINUE_API_KEY": key})

    def run(*arguments, fails=False):
        """Its output, parsed under --json, or the one line with which it fails."""
        done = runner.invoke(app, list(map(str, arguments)), catch_exceptions=False, color=True)
        assert done.exit_code == fails, done.output
        assert "\x1b" not in done.output
        if fails:
            return done.stderr.splitlines()[-1]
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return run


def agent_md(name, body="Be brief.", **keys):
    return skill_md(name, body=body, **keys).encode()


def test_skills_are_scanned_imported_refreshed_and_removed(retinue, github):
    notes = skill_md("Notes", description='"Writes [bold]notes \\e[2J"')
    github.commit(
        REPOSITORY, {"a/SKILL.md": notes, "b/SKILL.md": skill_md("Lint All"), "c/SKILL.md": "No front matter."}
    )

    assert "refused" in retinue("skills", "scan", REPOSITORY)
    assert "no skill “absent”" in retinue("skills", "import", REPOSITORY, "absent", fails=True)
    assert "[bold]notes" in retinue("skills", "import", REPOSITORY, " NOTES")
    assert "lint-all" in retinue("skills", "import", REPOSITORY, "lint-all")
    assert "c/SKILL.md is refused" in retinue("skills", "import", REPOSITORY, "--all")
    assert [skill["slug"] for skill in retinue("skills", "list", "--json")] == ["lint-all", "notes"]

    github.commit(REPOSITORY, {"b/SKILL.md": skill_md("Lint All", body="Be \x1b[2Jstrict.")})
    old = retinue("skills", "show", "lint-all", "--json")["commit"]
    assert "strict." in retinue("skills", "refresh", "lint-all", "--dry-run")
    assert "Add --yes" in retinue("skills", "refresh", "lint-all", fails=True)
    assert old in retinue("skills", "show", "lint-all")
    assert retinue("skills", "refresh", "lint-all", "--yes", "--json")["skill"]["commit"] != old
    retinue("skills", "remove", "notes", "--yes")
    assert "notes" not in retinue("skills", "list")


def test_subagents_follow_a_folder(retinue, tmp_path):
    for name in ("scribe", "stale"):
        retinue("subagents", "create", name, "--description", "Does one thing.", "--instructions", "Be brief.")
    scribe = retinue("subagents", "edit", "Scribe", "--model", "high", "--json")
    assert "holds no subagent" in retinue("subagents", "sync", tmp_path, "--yes", fails=True)
    files = {"scribe.md": b"\xef\xbb\xbf" + agent_md("scribe", model="haiku").replace(b"\n", b"\r\n")}
    write(
        tmp_path, {**files, "qa/Tester.MD": agent_md("tester", tools="Read"), "README.md": b"Ours.", ".old/a.md": b""}
    )
    before = retinue("subagents", "list", "--json")

    plan = [line.split() for line in retinue("subagents", "sync", tmp_path, "--dry-run").splitlines()]
    assert plan[1:4] == [
        ["delete", "stale"],
        ["create", "tester", "qa/Tester.MD"],
        ["update", "scribe", "scribe.md", "model"],
    ]
    assert "tools do not carry over" in " ".join(plan[4])
    assert "Add --yes" in retinue("subagents", "sync", tmp_path, fails=True)
    for content, problem in ((agent_md("Reviewer"), "already"), (agent_md("SCRIBE"), "too"), (b"\xff", "UTF-8")):
        write(tmp_path, {"z.md": content})
        refusal = retinue("subagents", "sync", tmp_path, "--yes", fails=True)
        assert "z.md" in refusal
        assert problem in refusal
    assert retinue("subagents", "list", "--json") == before

    (tmp_path / "z.md").unlink()
    retinue("subagents", "sync", tmp_path, "--yes")
    after = retinue("subagents", "list", "--json")
    assert [(each["name"], each["model"]) for each in after] == [("scribe", "low"), ("tester", "inherit")]
    assert after[0]["id"] == scribe["id"]
    assert retinue("subagents", "sync", tmp_path, "--json")["steps"] == []
    assert retinue("subagents", "show", "tester").endswith("\nBe brief.\n")
    retinue("subagents", "delete", "tester", "--yes")
    assert "tester" not in retinue("subagents", "list")


def test_a_sync_does_only_the_plan_that_was_shown(api_client, token_client):
    client, url = api_client(), "/api/v1/teams/acme/subagents"
    files = [{"path": "a.md", "text": skill_md("scribe")}]
    fingerprint = client.post(f"{url}/sync", {"files": files, "dry_run": True}).json()["fingerprint"]
    client.post(url, {"name": "late", "description": "Came late.", "instructions": "Stay."})

    assert client.post(f"{url}/sync", {"files": files, "fingerprint": fingerprint}).status_code == 409
    assert token_client("member").post(f"{url}/sync", {"files": files}).status_code == 403
    assert [each["name"] for each in client.get(url).json()["results"]] == ["late"]


def test_sessions_are_listed_read_continued_and_deleted(retinue, api, worker, model):
    model.script("note", call("write", path="a\x1b[2J.txt", content="text\n"), say("Wrote \x1b[2Jit."), say("Again."))
    session_id = api.run("note \x1b[2J")["id"]
    api.start("")

    assert len(retinue("sessions", "list", "--limit", 1, "--json")) == 1
    assert retinue("sessions", "list", "--status", "Completed").splitlines()[1].split()[:2] == [session_id, "completed"]
    assert "Wrote" in retinue("sessions", "show", session_id)
    assert "tool.finished" in retinue("sessions", "events", session_id)
    assert "added" in retinue("sessions", "diff", session_id)
    assert retinue("sessions", "patch", session_id) == api.get(f"/sessions/{session_id}/patch").text
    assert "repository" in retinue("sessions", "publish", session_id, fails=True)
    retinue("sessions", "send", session_id, "More.")
    api.wait(session_id)
    retinue("sessions", "stop", session_id)
    assert retinue("sessions", "show", session_id, "--json")["result"] == "Again."
    assert "measured" in retinue("savings")
    assert retinue("savings", "--month", "2026-01", "--json")["month"] == "2026-01"
    retinue("sessions", "delete", session_id, "--yes")
    assert "Not found in the team acme" in retinue("sessions", "show", session_id, fails=True)
