import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from retinue.core.interrupt import Interrupt, Interrupted
from runners.sandbox import Ending, Limits, Outcome, Sandbox, SandboxError, connection, find_problem
from runners.sandbox.diagnosis import fix_for
from runners.sandbox.layout import Layout
from tests.runners.sandbox.support import is_running, open_sandbox, sh, wait_until


@pytest.fixture
def sandbox(tmp_path):
    with open_sandbox(tmp_path) as sandbox:
        yield sandbox


def executor_pid(sandbox):
    return next(iter(sandbox.connection.threads_by_process()))


def test_input_output_and_exit_code_pass_unchanged(sandbox):
    data = bytes(range(256)) * 4000

    outcome = sh(sandbox, "cat; echo -n end >&2; exit 3", stdin=data, max_output=len(data) + 3)

    assert outcome == Outcome(Ending.EXITED, 3, data + b"end", 0)


def test_long_output_keeps_its_head_and_tail(sandbox):
    whole = "".join(f"{n}\n" for n in range(1, 200_001)).encode()

    outcome = sh(sandbox, "seq 200000", max_output=1001)

    assert (outcome.output, outcome.dropped) == (whole[:500] + whole[-501:], len(whole) - 1001)


@pytest.mark.parametrize(
    "command", ["cat", "read -r line", "sleep 60 &", "yes &", "setsid sleep 60 &", "yes | head -1", "cat /dev/tty"]
)
def test_a_command_that_holds_on_returns_when_it_exits(sandbox, command):
    outcome = sh(sandbox, command, timeout=10)

    assert outcome.ending is Ending.EXITED
    assert len(outcome.output) <= 10_000


@pytest.mark.parametrize("command", ["yes", "trap '' TERM; sleep 60", "exec >&- 2>&-; sleep 60", "kill -STOP $$"])
def test_a_timeout_ends_the_command_and_its_daemons_but_no_others(sandbox, command):
    sh(sandbox, "sleep 77 &")

    outcome = sh(sandbox, f"(env -i setsid sleep 66 &); {command}", timeout=0.2)

    assert (outcome.ending, outcome.exit_code) == (Ending.TIMED_OUT, 137)
    wait_until(lambda: not is_running(sandbox, "sleep 66"))
    assert is_running(sandbox, "sleep 77")


def test_a_background_server_outlives_its_command_and_may_keep_printing(sandbox):
    sh(sandbox, "mkfifo in out; (read -r line < in; seq 100000; echo $line > out) &")

    assert sh(sandbox, "echo hello > in; cat out").output == b"hello\n"


def test_an_interrupt_kills_the_process_tree(sandbox):
    interrupt = Interrupt()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sh, sandbox, "(setsid sleep $((60 + 6)) &); sleep 60", interrupt=interrupt)
        wait_until(lambda: is_running(sandbox, "sleep 66"))
        interrupt.fire()
        with pytest.raises(Interrupted):
            running.result(5)

    wait_until(lambda: not is_running(sandbox, "sleep 66"))


def test_a_repeated_call_id_is_refused(sandbox):
    sh(sandbox, "echo x >> log", call_id="once")

    with pytest.raises(SandboxError, match="already been run"):
        sh(sandbox, "echo x >> log", call_id="once")
    assert sh(sandbox, "cat log").output == b"x\n"


def test_a_missing_program_is_refused(sandbox):
    with pytest.raises(SandboxError, match="No such file"):
        sandbox.run(["no-such-program"], call_id="a", timeout=5, interrupt=Interrupt(), max_output=10)


def test_threads_each_get_their_own_answer(sandbox):
    with ThreadPoolExecutor(8) as threads:
        outputs = list(threads.map(lambda n: sh(sandbox, f"echo {n}").output, range(64)))

    assert outputs == [f"{n}\n".encode() for n in range(64)]


def test_the_sandbox_outlives_the_thread_that_started_it(tmp_path):
    sandbox = Sandbox(Layout(tmp_path), Limits())
    thread = threading.Thread(target=sh, args=[sandbox, "sleep 77 &"])
    thread.start()
    thread.join()

    assert is_running(sandbox, "sleep 77")
    sandbox.stop()


def test_a_command_cannot_signal_the_executor(sandbox):
    assert sh(sandbox, "kill -INT 1; kill -STOP 1; kill -9 $PPID; echo on").output == b"on\n"


def test_a_dead_executor_is_replaced(sandbox):
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sh, sandbox, "touch kept; sleep $((60 + 6))")
        wait_until(lambda: is_running(sandbox, "sleep 66"))
        os.kill(executor_pid(sandbox), signal.SIGKILL)

        assert running.result().ending is Ending.LOST
    assert sh(sandbox, "ls").output == b"kept\n"


def test_a_stuck_executor_cannot_hold_up_an_interrupt(sandbox):
    sh(sandbox, "true")
    os.kill(executor_pid(sandbox), signal.SIGSTOP)
    interrupt = Interrupt()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sh, sandbox, "true", stdin=bytes(5_000_000), interrupt=interrupt)
        wait_until(lambda: sandbox.commands_started == 2)
        interrupt.fire()
        with pytest.raises(Interrupted):
            running.result(5)

    assert sh(sandbox, "true").succeeded


def test_everything_ends_when_renewals_stop(tmp_path, monkeypatch):
    sandbox = Sandbox(Layout(tmp_path), Limits())
    sh(sandbox, "setsid sleep 77 &")
    pids = list(sandbox.connection.threads_by_process())
    monkeypatch.setattr(connection, "RENEWAL_SECONDS", 0.2)
    sandbox.renew()

    assert sh(sandbox, "sleep 60").ending is Ending.LOST
    assert len(pids) == 2
    assert not psutil.pid_exists(pids[1])


def test_everything_ends_when_the_owner_is_killed(tmp_path):
    owner = f"""
import os, pathlib
from tests.runners.sandbox.support import open_sandbox, sh
with open_sandbox(pathlib.Path({str(tmp_path)!r})) as sandbox:
    sh(sandbox, "setsid sleep 77 &")
    print([*sandbox.connection.threads_by_process()][1], flush=True)
    os.kill(os.getpid(), 9)
"""
    daemon = int(subprocess.run([sys.executable, "-c", owner], capture_output=True, check=False).stdout)

    wait_until(lambda: not psutil.pid_exists(daemon), seconds=5)


def test_git_commits_without_set_up(sandbox):
    outcome = sh(sandbox, "git init -q && git commit -q --allow-empty -m first && git log --format=%an")

    assert outcome.output == b"Retinue\n"


def test_missing_bubblewrap_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "apt-get install bubblewrap" in find_problem()
    with pytest.raises(SandboxError, match="not installed"):
        sh(Sandbox(Layout(tmp_path), Limits()), "true")


def test_a_refusal_by_the_kernel_is_quoted(monkeypatch, tmp_path):
    program = tmp_path / "bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert find_problem().endswith(f"setting up uid map: Permission denied. {fix_for('')}")


def test_other_systems_are_sent_to_compose(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")

    assert "docker compose up" in find_problem()


@pytest.mark.parametrize(
    ("sign", "fix"),
    [
        (".dockerenv", "systempaths=unconfined"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "bwrap-userns-restrict"),
        ("nothing", "max_user_namespaces"),
    ],
)
def test_the_fix_suits_the_host(tmp_path, sign, fix):
    (tmp_path / sign).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / sign).write_text("1\n")

    assert fix in fix_for("Permission denied", tmp_path)
