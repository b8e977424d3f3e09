"""What must hold whoever runs the server. `python -m` runs one check, named by its first argument."""

import os
import socket
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runners.sandbox import Ending, Mount, find_problem
from tests.runners.sandbox.support import is_running, open_pool, open_sandbox, sh

MADE_UP_KEY = "sk-made-up-0451"


def sees_only_its_own(data):
    assert find_problem() is None
    assert os.environ["MADE_UP_KEY"] == MADE_UP_KEY
    (data / "secret.key").write_text("x")
    (data / "skills").mkdir()
    (data / "skills/SKILL.md").write_text("lint")
    with (
        open_pool(data) as pool,
        pool.use(team_id=1, workspace_id="one", mounts=[Mount(data / "skills", "/skills")]) as sandbox,
        pool.use(team_id=2, workspace_id="two") as other,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        assert sh(other, "touch theirs ~/theirs /tmp/theirs /dev/shm/theirs; sleep 77 &").succeeded
        assert sh(sandbox, "touch mine").succeeded
        names = "-name theirs -o -name secret.key -o -name mine"
        skipped = " -o ".join(f"-path {path}" for path in ("/proc", "/usr", "/opt/retinue", sys.base_prefix))
        assert sh(sandbox, f"find / \\( {skipped} \\) -prune -o \\( {names} \\) -print").output == b"/project/mine\n"
        assert not sh(sandbox, f"test -e {data}").succeeded
        assert is_running(other, "sleep 77")
        assert not is_running(sandbox, "sleep 77")

        environment = sh(sandbox, "env; cat /proc/1/environ /proc/[0-9]*/environ").output
        assert b"HOME=/home/agent" in environment
        assert MADE_UP_KEY.encode() not in environment

        socket.create_connection(listener.getsockname()).close()
        assert b"refused" in sh(sandbox, f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").output
        assert sh(sandbox, "tail -n +3 /proc/net/dev | cut -d: -f1").output.split() == [b"lo"]

        assert sh(sandbox, "cat /skills/SKILL.md").output == b"lint"
        for path in ("/x", "/usr/x", "/etc/passwd", "/dev/x", "/skills/x", "/opt/retinue/packages/x"):
            assert b"Read-only" in sh(sandbox, f"touch {path}").output
        assert sh(sandbox, "whoami; grep CapEff /proc/self/status").output == b"agent\nCapEff:\t0000000000000000\n"
        assert (data / "workspaces/one/workspace/mine").stat().st_uid != 0


def _ends_only_itself(data, command, ending, **limits):
    with open_sandbox(data, **limits) as sandbox, ThreadPoolExecutor() as threads:
        sh(sandbox, "mkfifo go; sleep 77 &")
        neighbour = threads.submit(sh, sandbox, "cat go")
        assert sh(sandbox, command).ending is ending
        assert sh(sandbox, "echo alive > go").succeeded
        assert neighbour.result().output == b"alive\n"
        assert is_running(sandbox, "sleep 77")
        assert not is_running(sandbox, "sleep 66")
        assert sh(sandbox, "rm -rf big").succeeded
        assert sh(sandbox, "head -c 2M /dev/zero > after").succeeded


def process_cap(data):
    _ends_only_itself(data, "for i in {1..200}; do sleep 66 & done; wait", Ending.PROCESSES, processes=30)


def memory_cap(data):
    # Each is well under the cap, and only their sum is over it.
    hog = f"{os.path.realpath(sys.executable)} -S -c 'import time; x = b\"x\" * 30_000_000; time.sleep(60)'"
    _ends_only_itself(data, f"sleep 66 & for i in 1 2 3 4; do {hog} & done; wait", Ending.MEMORY, memory_mb=80)


def disk_cap(data):
    command = "mkdir big; for i in {1..40}; do head -c 1M /dev/zero > big/$i; done; sleep 66"
    _ends_only_itself(data, command, Ending.DISK, disk_mb=10)


def unreadable_folders_are_counted_and_removed(data):
    from runners.workspaces.disk import used_bytes

    (data / "kept").mkdir()
    (data / "kept/file").write_text("x")
    with open_pool(data) as pool:
        with pool.use(team_id=1, workspace_id="one") as sandbox:
            command = f"mkdir -p a/b; head -c 3M /dev/zero > a/b/c; ln -s {data}/kept link; chmod 0 a/b a ."
            assert sh(sandbox, command).succeeded
            assert used_bytes(data / "workspaces/one") > 3_000_000
        pool.discard("one")
    assert list((data / "workspaces").iterdir()) == []
    assert (data / "kept/file").read_text() == "x"


CHECKS = [sees_only_its_own, process_cap, memory_cap, disk_cap, unreadable_folders_are_counted_and_removed]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        globals()[sys.argv[1]](Path(folder))
