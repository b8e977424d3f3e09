from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from runners.sandbox import Ending, Mount, SandboxError
from runners.workspaces import disk
from runners.workspaces import pool as pool_module
from tests.runners.sandbox.support import is_running, open_pool, open_sandbox, sh, wait_until


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def pool(data):
    with open_pool(data, sandboxes_per_team=2) as pool:
        yield pool


def visit(pool, workspace_id, command="sleep 77 &", team_id=1, mounts=()):
    with pool.use(team_id=team_id, workspace_id=workspace_id, mounts=mounts) as sandbox:
        assert sh(sandbox, command).succeeded
    return sandbox


def test_a_workspace_keeps_its_sandbox_between_uses(pool):
    visit(pool, "a")

    assert is_running(visit(pool, "a", "true"), "sleep 77")
    assert pool.workspace_ids() == ["a"]


def test_use_warms_the_sandbox(pool):
    with pool.use(team_id=1, workspace_id="a") as sandbox:
        wait_until(lambda: sandbox.connection)


def test_stop_ends_processes_and_keeps_files(pool):
    with pool.use(team_id=1, workspace_id="a") as sandbox, ThreadPoolExecutor() as threads:
        running = threads.submit(sh, sandbox, "touch kept; sleep $((60 + 6)); true")
        wait_until(lambda: is_running(sandbox, "sleep 66"))
        _, *commands = sandbox.connection.threads_by_process()
        pool.stop("a")

        assert not any(map(psutil.pid_exists, commands))
        assert running.result().ending is Ending.STOPPED
        assert sh(sandbox, "ls").output == b"kept\n"


def test_a_discarded_workspace_does_not_come_back(pool, data):
    with pool.use(team_id=1, workspace_id="a") as sandbox:
        pool.discard("a")
        with pytest.raises(SandboxError, match="closed"):
            sh(sandbox, "true")
    pool.discard("never-made")

    assert list((data / "workspaces").iterdir()) == []


def test_a_team_over_its_cap_loses_its_least_recently_used_idle_sandbox(pool):
    others = visit(pool, "other", team_id=2)
    with pool.use(team_id=1, workspace_id="busy") as busy:
        sh(busy, "true")
        old, recent = visit(pool, "old", "touch kept"), visit(pool, "recent")
        wait_until(lambda: old.connection is None)

        assert all(sandbox.connection for sandbox in (others, busy, recent))
    visit(pool, "old", "test -e kept")


def test_only_idle_sandboxes_are_stopped(pool, monkeypatch):
    monkeypatch.setattr(pool_module, "IDLE_SECONDS", 0)
    with pool.use(team_id=1, workspace_id="shared") as shared:
        visit(pool, "shared")
        idle = visit(pool, "idle")
        wait_until(lambda: idle.connection is None)

        assert is_running(shared, "sleep 77")


def test_a_later_use_can_add_a_mount(pool, tmp_path):
    (tmp_path / "skill").mkdir()
    visit(pool, "a")

    visit(pool, "a", "test -d /skills/lint", mounts=[Mount(tmp_path / "skill", "/skills/lint")])


def test_a_toolchain_is_on_the_path_whatever_was_left_at_its_mount_point(data, tmp_path):
    program = tmp_path / "tools/bin/greet"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho hello")
    program.chmod(0o755)

    with open_pool(data, toolchains=[tmp_path / "tools"]) as pool:
        visit(pool, "a", f"greet && top=/tmp/{tmp_path.parts[2]} && (mv $top /tmp/moved; ln -s /usr $top; true)")
        pool.stop("a")
        visit(pool, "a", "greet")


@pytest.mark.parametrize("source", [".", "data", "link", "project", "data/workspaces", "data/workspaces/other", "gone"])
def test_nothing_private_can_be_mounted(pool, data, tmp_path, source):
    (tmp_path / "link").symlink_to(data)
    (tmp_path / "project/app").mkdir(parents=True)
    (tmp_path / "project/app/.env").write_text("KEY=1")
    (data / "workspaces/other").mkdir()

    with pytest.raises(SandboxError, match=str(tmp_path)):
        visit(pool, "a", mounts=[Mount(tmp_path / source, "/extra")])
    with pytest.raises(SandboxError, match=str(tmp_path)), open_pool(data, toolchains=[tmp_path / source]):
        pass


@pytest.mark.parametrize("workspace_id", ["", "..", "a/b", "/tmp"])
def test_an_id_cannot_name_another_folder(pool, workspace_id):
    with pytest.raises(ValueError, match="Not a workspace id"):
        pool.discard(workspace_id)


def test_one_file_cannot_pass_the_disk_cap(data):
    with open_sandbox(data, disk_mb=5) as sandbox:
        assert sh(sandbox, "head -c 50M /dev/zero > big").ending is Ending.DISK
        assert sh(sandbox, "stat -c %s big").output == b"5242880\n"


def test_a_nearly_full_disk_stops_writers_but_not_clean_up(data, tmp_path):
    with open_sandbox(data, min_free_disk_mb=2 * disk.free_bytes(tmp_path) >> 20) as sandbox:
        assert sh(sandbox, "head -c 50M /dev/zero > big").ending is Ending.DISK
        assert sh(sandbox, "for i in {1..30}; do head -c 500K /dev/zero > $i; done; sleep 60").ending is Ending.DISK
        assert sh(sandbox, "rm *").succeeded


def test_a_job_that_keeps_forking_is_ended_whole(data):
    with open_sandbox(data, processes=30) as sandbox:
        outcome = sh(sandbox, "tree() { (($1)) && { tree $(($1 - 1)) & tree $(($1 - 1)) & }; sleep 66; }; tree 7")

        assert outcome.ending is Ending.PROCESSES
        wait_until(lambda: len(sandbox.connection.threads_by_process()) == 1)


def test_a_data_folder_inside_a_system_folder_is_refused():
    with pytest.raises(SandboxError, match="inside /usr"), open_pool(Path("/usr/src/app/data")):
        pass


def test_the_next_command_hears_that_a_background_process_was_killed(data):
    with open_sandbox(data, processes=20) as sandbox:
        sh(sandbox, "mkfifo go; (cat go; for i in {1..30}; do sleep 66 & done; wait) &")
        heard = [sh(sandbox, "echo > go").killed_in_background]
        wait_until(lambda: heard.append(sh(sandbox, "true").killed_in_background) or any(heard))

        assert Ending.PROCESSES in heard
        assert sh(sandbox, "true").killed_in_background is None
