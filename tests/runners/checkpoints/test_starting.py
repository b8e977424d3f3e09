import random

import pytest

from agents.repositories.connection import github_connect
from retinue.core.errors import Invalid
from runners.sessions.services import session_create
from tests.fixtures.repositories import FILES, SHOP, TOKEN, diff, git
from tests.fixtures.sessions import TeamApi, eventually
from tests.fixtures.skills import refusal, skill_md
from tests.servers.model import call

pytestmark = pytest.mark.usefixtures("worker")


def test_a_session_starts_from_a_ref_with_its_settings_and_without_the_token(api, model, github, shop):
    github.commit(SHOP, FILES | {"next.txt": "soon"}, branch="release/next")
    shop(setup_script="echo $STAGE > setup.log\r\necho installed\r\n", variables="export STAGE='a b'\r\n")
    command = f"cat next.txt setup.log; echo $STAGE; git status -s; git branch; grep -rls {TOKEN} . ~ /proc/*/environ"
    model.script("look", call("bash", command=f"{command} | grep -v /proc/self; env | grep -c {TOKEN}; true"))

    session = api.run("look", repository="https://github.com/Acme/Shop/tree/release/next/docs")

    assert (session["status"], session["repository"], session["ref"]) == ("completed", SHOP, "release/next")
    assert api.results(session["id"])[0]["text"] == f"soona b\na b\n* retinue/{session['id']}\n0\n"
    records = {each["data"]["kind"]: each["data"]["data"] for each in api.events(session["id"], "record")}
    assert records["workspace.set_up"]["output"] == "installed\n"


def test_a_second_session_fetches_nothing_and_cannot_harm_the_mirror(api, model, github, shop):
    model.script("wreck", call("bash", command="chmod +w .git/objects/pack/*; truncate -s 0 .git/objects/pack/*"))
    model.script("check", call("bash", command="git fsck && cat README.md"))
    api.run("wreck", repository=SHOP)
    github.requests.clear()

    session = api.run("check", repository=SHOP)

    assert api.results(session["id"])[0]["text"] == "A shop.\n"
    assert len(github.requests) == 2  # the greeting and the list of refs


def test_a_private_repository_reaches_only_the_team_that_listed_it(api, api_client, web, github, shop, other_team):
    assert api.run("go", repository=SHOP)["status"] == "completed"
    commit = github.git(SHOP, "rev-parse", "main")

    with TeamApi(web, "other", api_client(team=other_team).secret) as outsider:
        for ref in ("", commit):
            assert "does not exist or is private" in outsider.run("go", repository=SHOP, ref=ref)["error"]
    github.tokens[SHOP] = "another"
    assert "cannot read it" in api.run("go", repository=SHOP, ref=commit)["error"]


def test_the_token_serves_skills_but_no_session_on_an_unlisted_repository(api, github, github_api, skills, actor_as):
    github_connect(actor=actor_as("admin"), token=f" {TOKEN}\n")
    github.commit(SHOP, {"lint/SKILL.md": skill_md("lint")})
    github.commit("acme/public", {"a": "a"})

    assert skills.import_("lint/SKILL.md", repository=SHOP).status_code == 201
    assert "lists it under Settings" in api.run("go", repository=SHOP)["error"]
    assert api.run("go", repository="acme/public")["status"] == "completed"


def test_a_message_retries_a_failed_clone_and_a_failed_set_up(api, model, github, shop):
    model.script("task", call("bash", command="ls *.log"))
    github.statuses[SHOP] = 503
    session_id = api.start("task", repository=SHOP)
    assert "HTTP status 503" in api.wait(session_id)["error"]

    del github.statuses[SHOP]
    shop(setup_script="touch stale.log; echo no compiler; exit 3")
    api.message(session_id, "again")
    assert api.wait(session_id)["error"] == "The set-up script exited with code 3.\n\nno compiler"
    assert not model.requests_for("task")

    shop(setup_script="touch fresh.log")
    api.message(session_id, "and again")
    assert api.wait(session_id)["status"] == "completed"
    assert api.results(session_id)[0]["text"] == "fresh.log\n"


def test_a_wrong_ref_and_a_large_repository_are_named(api, github, shop, settings):
    assert "no branch, tag or commit named “nope”" in api.run("go", repository=SHOP, ref="nope")["error"]

    github.commit("acme/large", {"noise": random.Random(0).randbytes(2 << 20)})
    settings.RETINUE_REPOSITORY_MB = 1
    assert "a repository may have 1 MiB" in api.run("go", repository="acme/large")["error"]


def test_a_hanging_clone_can_be_cancelled(api, github, shop):
    github.hanging.add(SHOP)
    github.requests.clear()
    session_id = api.start("go", repository=SHOP)
    eventually(lambda: github.requests)

    api.cancel(session_id)

    assert api.wait(session_id, seconds=8)["status"] == "cancelled"


def test_creation_checks_its_source_and_can_be_repeated(api, shop):
    def create(**fields):
        return api.post("/sessions", json=fields, headers={"Idempotency-Key": "once"})

    assert refusal(create(repository="https://elsewhere.example/a/b"))[:2] == (400, "invalid")
    assert refusal(create(ref="main"))[:2] == (400, "invalid")
    assert refusal(create(repository=SHOP, ref="--upload-pack=x"))[:2] == (400, "invalid")
    assert create(repository=SHOP).json()["id"] == create(repository=SHOP).json()["id"]
    assert create(repository=SHOP, ref="other").status_code == 409


def test_an_uploaded_tree_comes_back_as_a_patch_that_applies(api, model, actor_as, tmp_path):
    files = {"dos.txt": b"a\r\nb\r\n", "old name": b"same\n" * 9, "茶.bin": b"\0\1", "kept": b"kept"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(tmp_path, *command)
    bundle = git(tmp_path, "bundle", "create", "-", "HEAD")
    model.script("edit", call("bash", command=r"printf 'c\r\n' >> dos.txt; mv 'old name' new; printf '\0\2' > 茶.bin"))

    session_id = session_create(actor=actor_as("member"), prompt="edit", bundle=bundle).pk
    api.wait(session_id)
    git(tmp_path, "apply", stdin=api.get(f"/sessions/{session_id}/patch").content)

    assert (tmp_path / "dos.txt").read_bytes() == b"a\r\nb\r\nc\r\n"
    assert (tmp_path / "茶.bin").read_bytes() == b"\0\2"
    assert diff(api, session_id)["new"]["old_path"] == "old name"
    assert api.get(f"/sessions/{session_id}/file", params={"path": "kept"}).content == b"kept"
    with pytest.raises(Invalid, match="not a git bundle"):
        session_create(actor=actor_as("member"), bundle=b"PK")


def test_only_the_set_up_script_reaches_a_host_that_nobody_approved(api, model, shop, site):
    shop(setup_script=f"curl -sf {site.url} > got.log")
    model.script("fetch", call("bash", command=f"cat got.log; curl -sf {site.url} || echo ', refused'"))

    session = api.run("fetch", repository=SHOP, unattended=True)

    assert api.results(session["id"])[0]["text"].startswith("hello from outside, refused")
    assert len(site.seen) == 1


def test_a_set_up_that_was_cut_short_starts_afresh(api, model, shop):
    shop(setup_script="touch half.log; sleep 60")
    model.script("task", call("bash", command="ls -A"))
    session_id = api.start("task", repository=SHOP)
    eventually(lambda: "Running the set-up" in str(api.events(session_id, "record")))
    api.cancel(session_id)
    assert api.wait(session_id)["status"] == "cancelled"

    shop()
    api.message(session_id, "again")
    api.wait(session_id)

    assert api.results(session_id)[0]["text"].split() == [".git", *sorted(FILES)]


def test_a_mirror_follows_its_branch_and_keeps_few_packs(api, model, github, shop, monkeypatch):
    monkeypatch.setattr("runners.checkpoints.mirrors._MAX_PACKS", 1)
    model.script("look", call("bash", command="git fsck && cat README.md && ls .git/objects/pack/*.pack | wc -l"))
    api.run("look", repository=SHOP)
    github.commit(SHOP, {"README.md": "Newer.\n"})

    assert api.results(api.run("look", repository=SHOP)["id"])[0]["text"] == "Newer.\n1\n"
