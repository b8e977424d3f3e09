import threading
from datetime import timedelta

import pytest
from django.db import DatabaseError
from django.utils import timezone

from runners.checkpoints import limits, mirrors, saving
from runners.checkpoints.models import Checkpoint
from runners.sessions.models import Session
from runners.worker.models import Runner
from teams.models import StoredFile
from tests.fixtures.repositories import SHOP, diff
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import refusal
from tests.fixtures.subagents import WAIT
from tests.servers.git_host import Submodule
from tests.servers.model import call, held, say

pytestmark = pytest.mark.usefixtures("worker")


@pytest.fixture
def work(api, model):
    """Run each command for a message of its own, and return the session's id."""

    def run(*commands, then=(), **fields):
        model.script("work", *(step for each in commands for step in (call("bash", command=each), say("Done."))), *then)
        session_id = api.start("work", **fields)
        for _ in commands[1:]:
            api.wait(session_id)
            api.message(session_id, "more")
        assert api.wait(session_id)["status"] == "completed"
        assert not [result for result in api.results(session_id) if result["is_error"]]
        return session_id

    return run


def folder_of(worker, session_id):
    return worker.workspaces.folder_of(Session.unscoped.get(pk=session_id).workspace_id)


def test_the_diff_shows_every_kind_of_change_and_leaves_the_agents_git_alone(api, work, github, shop, monkeypatch):
    monkeypatch.setattr(limits, "FILE_DIFF_BYTES", 1000)
    monkeypatch.setattr(limits, "FILE_BYTES", 100_000)
    github.commit(SHOP, {"module": Submodule(), "was_file": "x\n", "was_folder/a": "folder\n", "tracked.log": "1\n"})
    changes = r"""set -e
        sed -i s/max/sum/ cart.py; git commit -qam Fix; mv test_cart.py 'tést "cart".py'; rm README.md
        printf '\0' > blob; seq 1000 > long; head -c 200000 /dev/zero > huge; echo 2 >> tracked.log; mkfifo pipe
        ln -sf cart.py was_file; rm -r was_folder; ln -s /etc was_folder; touch ignored.log forced.log later
        git add -f forced.log; git init -q inner; touch inner/{file,a.log}; mkdir node_modules; touch node_modules/a
        sha1sum .git/index .git/refs/heads/*/* > /tmp/before"""
    session_id = work(changes, "sha1sum -c /tmp/before && echo later >> .gitignore", repository=SHOP)

    files = diff(api, session_id)

    assert {path: (file["status"], file["omitted"]) for path, file in files.items()} == {
        ".gitignore": ("modified", None),
        "README.md": ("deleted", None),
        "blob": ("added", "binary"),
        "cart.py": ("modified", None),
        "forced.log": ("added", None),
        "inner/file": ("added", None),
        "long": ("added", "too_large"),
        "tracked.log": ("modified", None),
        'tést "cart".py': ("renamed", None),
        "was_file": ("modified", None),
        "was_folder": ("added", None),
        "was_folder/a": ("deleted", None),
    }
    assert files["cart.py"]["patch"].endswith("-    return max(prices)\n+    return sum(prices)\n")
    assert files["was_folder/a"]["patch"].endswith("-folder\n")
    assert (files["long"]["additions"], files["README.md"]["deletions"]) == (1000, 1)
    assert api.get(f"/sessions/{session_id}/diff").json()["unsaved"] == ["huge"]
    assert StoredFile.unscoped.count() == 1


def test_any_file_can_be_downloaded(api, work, shop):
    session_id = work("echo '<b>' > page.html; ln -s /etc/passwd link", repository=SHOP)

    def get(path):
        return api.get(f"/sessions/{session_id}/file", params={"path": path})

    assert [get(path).text for path in ("page.html", "README.md", "link")] == ["<b>\n", "A shop.\n", "/etc/passwd"]
    assert get("page.html").headers["Content-Disposition"] == 'attachment; filename="page.html"'
    assert [get(path).status_code for path in ("missing", "../x", "/etc/passwd")] == [404] * 3


def test_what_is_planted_in_a_workspace_runs_nothing_and_reads_nothing(api, work, worker, github, shop, tmp_path):
    private, witness = tmp_path / "private", tmp_path / "witness"
    private.write_text("host-only")
    plant = f"""set -e
        printf '#!/bin/sh\\ntouch {witness} /project/ran\\ncat' > hook; chmod +x hook; mkdir -p .git/hooks ~/.local/bin
        for name in pre-push post-checkout post-index-change reference-transaction; do cp hook .git/hooks/$name; done
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do
            git config $key $PWD/hook; git config --global $key $PWD/hook; done
        echo '* filter=x diff=x' > .gitattributes; ln -s {private} link; ln -s {tmp_path} folder
        cp hook ~/.local/bin/git"""
    session_id = work(plant, repository=SHOP)

    branch = api.post(f"/sessions/{session_id}/publish").raise_for_status().json()["branch"]

    assert set(diff(api, session_id)) == {".gitattributes", "folder", "hook", "link"}
    assert "host-only" not in api.get(f"/sessions/{session_id}/patch").text + github.git(SHOP, "show", branch)
    assert api.get(f"/sessions/{session_id}/file", params={"path": "folder/private"}).status_code == 404
    assert not witness.exists()
    assert not (folder_of(worker, session_id) / "workspace/ran").exists()


def test_an_empty_workspace_stores_nothing_and_an_emptied_one_shows_no_changes(api, work):
    assert diff(api, work("true")) == {}
    assert not Checkpoint.unscoped.exists()
    assert diff(api, work("touch a", "rm a")) == {}


def test_checkpoints_outlast_the_loss_of_either_git_folder(api, work, shop):
    assert set(diff(api, work("rm -rf .git; touch a", repository=SHOP))) == {"a"}
    assert set(diff(api, work("rm -rf ~/.retinue; touch b", repository=SHOP))) == {"b"}


def test_an_idle_workspace_is_removed_and_comes_back(api, model, work, worker, shop, settings):
    shop(setup_script="echo ready > setup.log; cp README.md /tmp/seen", checks="true")
    look = call("bash", command="git status -s; cat *.log /tmp/seen; ./new")
    change = "echo 'echo runs' > new; chmod +x new; echo changed > README.md; rm cart.py; echo lost > agent.log"
    session_id = work(change, then=[look], repository=SHOP)
    folder = folder_of(worker, session_id)
    worker.remove_idle_workspaces()
    assert folder.exists()

    (folder / "workspace/late").touch()  # as a process left in the background would
    settings.RETINUE_WORKSPACE_DAYS = 0
    worker.remove_idle_workspaces()
    mirrors.remove_unused()
    assert not folder.exists()
    assert not list(settings.RETINUE_DATA_DIR.glob("mirrors/*/*.git"))
    api.message(session_id, "go on")
    api.wait(session_id)

    assert api.results(session_id)[-1]["text"] == " M README.md\n D cart.py\n?? late\n?? new\nready\nA shop.\nruns\n"
    told = str(model.requests_for("work")[-1].messages)
    assert all(words in told for words in ("Files that git ignores", "Running processes", "script was run again"))
    assert "calls after" not in told


def test_changes_that_cannot_be_saved_are_reported_and_never_removed(api, work, worker, settings, monkeypatch):
    monkeypatch.setattr(limits, "BUNDLE_BYTES", 1 << 20)
    session_id = work("touch small", "head -c 2000000 /dev/urandom > noise")

    settings.RETINUE_WORKSPACE_DAYS = 0
    worker.remove_idle_workspaces()

    status, code, detail = refusal(api.get(f"/sessions/{session_id}/diff"))
    assert (status, code) == (409, "not_saved")
    assert "over 1 MiB" in detail
    assert (folder_of(worker, session_id) / "workspace/noise").exists()


def test_a_lost_runners_session_goes_on_from_the_checkpoint_taken_while_it_ran(api, model, worker, monkeypatch):
    first, second = held(call("bash", command="touch unsaved")), held(call("bash", command="ls"))
    model.script("work", call("bash", command="touch saved"), first, second)
    session_id = api.start("work")
    first.wait_arrived()
    with monkeypatch.context() as patch:
        patch.setattr("runners.checkpoints.keeper.SAVE_SECONDS", 0)
        eventually(lambda: diff(api, session_id))
    first.release()
    second.wait_arrived()

    lost = Runner.objects.create(id="lost", seen_at=timezone.now() - timedelta(minutes=1))
    with monkeypatch.context() as patch:
        patch.setattr("runners.checkpoints.saving.save", lambda *arguments, **options: False)  # it saves no more
        Session.unscoped.filter(pk=session_id).update(runner=lost, status="queued", lease_generation=100)
        second.wait_arrived(2)
    second.release()
    api.wait(session_id)

    assert api.results(session_id)[-1]["text"] == "saved\n"
    assert set(diff(api, session_id)) == {"saved"}
    [notice] = [each["data"] for each in api.events(session_id, "record") if "restored" in each["data"]["kind"]]
    assert "the last 1: bash ×1" in notice["data"]["missing"][-1]


def test_a_child_shares_the_workspace_and_cannot_publish(api, model, shop):
    shop(variables="STAGE=test")
    model.script("Delegate", call("agent", subagent="general", prompt="Errand"), WAIT)
    model.script("Errand", call("bash", command="echo $STAGE >> README.md"))

    root = api.run("Delegate", repository=SHOP)["id"]

    [child] = api.get("/sessions", params={"parent": root}).json()["results"]
    assert diff(api, root)["README.md"]["patch"].endswith(" A shop.\n+test\n")
    assert diff(api, child["id"]) == diff(api, root)
    offered = [str(model.requests_for(prompt)[0].tools) for prompt in ("Delegate", "Errand")]
    assert ["pull request" in tools for tools in offered] == [True, False]


def test_a_session_that_dies_between_its_answer_and_its_checkpoint_completes_with_both(api, model, monkeypatch):
    def die(*arguments, **options):
        monkeypatch.setattr(saving, "save", save)
        Session.unscoped.update(due_at=timezone.now())
        raise DatabaseError

    save = saving.save
    monkeypatch.setattr(saving, "save", die)
    model.script("work", call("bash", command="touch made"))

    assert set(diff(api, api.run("work")["id"])) == {"made"}
    assert len(model.requests_for("work")) == 2


def test_past_the_diffs_limits_the_files_are_still_saved(api, work, monkeypatch):
    monkeypatch.setattr(limits, "PATCH_BYTES", 1000)
    monkeypatch.setattr(limits, "LISTED_FILES", 2)
    url = f"/sessions/{work('echo a > a; seq 100000 > b; echo c > c')}"

    listed = api.get(f"{url}/diff").json()

    assert ([file["omitted"] for file in listed["files"]], listed["file_count"]) == ([None, "too_large"], 3)
    assert refusal(api.get(f"{url}/patch"))[:2] == (422, "too_large")
    assert api.get(f"{url}/file", params={"path": "c"}).text == "c\n"


def test_files_that_git_had_stored_are_still_saved_once_its_folder_is_gone(api, work):
    session_id = work("git init -q; echo one > a; git add a; echo two > b", "rm -rf .git; echo three > c")

    assert set(diff(api, session_id)) == {"a", "b", "c"}
    assert api.get(f"/sessions/{session_id}/file", params={"path": "a"}).text == "one\n"


@pytest.mark.parametrize("repository", [SHOP, ""])
def test_an_ignored_file_that_was_added_by_force_stays_after_a_restore(api, work, worker, shop, settings, repository):
    force = "git init -q; echo '*.log' > .gitignore; echo kept > '[a].log'; git add -f ':(literal)[a].log'"
    session_id = work(force, repository=repository)
    settings.RETINUE_WORKSPACE_DAYS = 0
    worker.remove_idle_workspaces()

    api.message(session_id, "go on")

    assert api.wait(session_id)["status"] == "completed"
    assert "+kept" in diff(api, session_id)["[a].log"]["patch"]


def test_a_slow_checkpoint_holds_up_no_other_workspace(api, model, monkeypatch):
    def slowly(session, *arguments, **options):
        if session.pk == slow:
            stuck.set()
            freed.wait(30)
        return save(session, *arguments, **options)

    save, stuck, freed, thinking = saving.save, threading.Event(), threading.Event(), held()
    model.script("work", call("bash", command="touch made"), thinking)
    slow = api.start("work")
    thinking.wait_arrived()
    monkeypatch.setattr(saving, "save", slowly)
    monkeypatch.setattr("runners.checkpoints.keeper.SAVE_SECONDS", 0)
    monkeypatch.setattr("runners.checkpoints.keeper.SLOW_SAVE_SECONDS", 0)
    assert stuck.wait(20)
    other = api.start("work")

    try:
        eventually(lambda: diff(api, other), seconds=12)
    finally:
        monkeypatch.setattr("runners.checkpoints.keeper.SAVE_SECONDS", 50)
        freed.set()
        thinking.release()
    assert [api.wait(each)["status"] for each in (slow, other)] == ["completed"] * 2


@pytest.mark.parametrize("mode", ["644", "000"])
def test_files_in_a_locked_folder_are_not_saved_as_deleted(api, work, mode):
    session_id = work("mkdir src && echo work > src/a.py", f"chmod {mode} src")

    status, code, detail = refusal(api.get(f"/sessions/{session_id}/diff"))
    assert (status, code) == (409, "not_saved")
    assert "src/a.py" in detail
    assert [file.path for file in Checkpoint.unscoped.get().listing.files] == ["src/a.py"]


def test_a_folder_that_becomes_a_link_to_itself_is_saved_as_one(api, work):
    session_id = work("mkdir lib && touch lib/a", "rm -r lib && ln -s lib lib")

    assert list(diff(api, session_id)) == ["lib"]
