"""Schemathesis against the running API. For a long run, set SCHEMATHESIS to more options, such as "-n 200 --seed 7"."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.fixtures.repositories import SHOP
from tests.fixtures.sessions import TeamApi
from tests.fixtures.skills import skill_md
from tests.servers.model import call, say

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
SHORT = "--max-examples 5 --seed 1 --phases fuzzing"


def test_no_request_gets_a_server_error_or_a_reply_that_the_schema_does_not_describe(
    web, team, other_team, api_client, token_client, start_worker, model, shop, skills, settings, tmp_path
):
    settings.RETINUE_KEY_RATE = 1_000_000
    token = token_client("owner").secret
    model.script("Work", call("bash", command="echo more >> README.md"), say("Done."))
    with TeamApi(web, team.slug, token) as api, start_worker():
        session = api.run("Work", repository=SHOP)
    fields = {"name": "a", "description": "b", "instructions": "c"}
    subagent = skills.client.post(f"/api/v1/teams/{team.slug}/subagents", fields).json()
    [skill] = skills.install({"SKILL.md": skill_md("one")})
    # With real ids, requests get past the 404. Schemathesis deletes last. The stream gets none, as it never ends.
    # A sync would delete the subagent, so it is given another team.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        parameters = {{ "path.teamSlug" = "{team.slug}" }}
        headers = {{ Authorization = "Bearer {token}" }}

        [[operations]]
        include-path-regex = "/sync$"
        parameters = {{ "path.teamSlug" = "{other_team.slug}" }}
        headers = {{ Authorization = "Bearer {api_client(team=other_team).secret}" }}

        [[operations]]
        include-path-regex = "/(skills|subagents$|subagents/[{{])"
        headers = {{ Authorization = "Bearer {skills.client.secret}" }}

        [[operations]]
        exclude-path-regex = "/(stream|sync)$"
        [operations.parameters]
        "path.teamSlug" = "{team.slug}"
        "path.id" = "{session["id"]}"
        "path.skillId" = "{skill["id"]}"
        "path.subagentId" = "{subagent["id"]}"
        """
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{web}/api/v1/openapi.json"]
    command += ["--checks", ",".join(CHECKS), "--max-redirects", "0"]
    # Signing out would end the run's own token.
    command += ["--exclude-path-regex", "/token$", "--suppress-health-check", "all", "--no-shrink"]
    command += shlex.split(f"{SHORT} {os.environ.get('SCHEMATHESIS', '')}")

    done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)

    print(done.stdout, done.stderr)
    assert done.returncode == 0
