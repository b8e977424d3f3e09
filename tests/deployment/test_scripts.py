"""The scripts on a made-up machine: a PATH that holds a few real programs, and stand-ins that note their arguments."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.deployment import ROOT
from tests.fixtures.server import Process, needs_postgresql

PYTHON = (ROOT / ".python-version").read_text().strip()


class Machine:
    def __init__(self, folder):
        self.project, self.bin, self.log = folder / "my project", folder / "bin", folder / "calls"
        shutil.copytree(ROOT / "scripts", self.project / "scripts")
        for name in ("pyproject.toml", "requirements.txt", ".python-version"):
            shutil.copy(ROOT / name, self.project)
        self.bin.mkdir()
        for name in ("sh", "cat", "cksum", "dirname", "flock", "uname"):
            (self.bin / name).symlink_to(shutil.which(name))
        for name in ("git", "bwrap", "bash", "setpriv"):
            self.add(name)
        for name in ("python", "pip", "retinue"):
            self.add(name, folder=self.project / ".venv/bin")
        (self.project / f".venv/lib/python{PYTHON}").mkdir(parents=True)
        self.answer("id", "0")

    def add(self, name, then="", folder=None):
        self._write((folder or self.bin) / name, f'echo "{name} $*" >>"{self.log}"\n{then}')

    def answer(self, name, output):
        self._write(self.bin / name, f"echo {output}")

    def remove(self, *names):
        for name in names:
            (self.bin / name).unlink()

    def start(self, *arguments):
        self.log.write_text("")
        command = [self.project / "scripts/start", *arguments]
        done = subprocess.run(command, env={"PATH": str(self.bin)}, capture_output=True, text=True)
        self.said, self.calls = done.stderr, self.log.read_text().splitlines()
        return done.returncode

    def _write(self, path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The path may be a link to a real program.
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_packages_are_installed_only_when_the_lock_changes(machine):
    assert machine.start() == 0
    assert machine.calls[0].endswith("-r requirements.txt -e .")

    assert machine.start("--port", "9000") == 0
    assert (machine.calls, machine.said) == (["retinue up --port 9000"], "")

    (machine.project / "requirements.txt").write_text("django==6.1.99\n")
    assert machine.start() == 0
    assert len(machine.calls) == 2


def test_a_failed_installation_starts_nothing_and_is_tried_again(machine):
    machine.add("uv", then="exit 1")

    for _ in range(2):
        assert machine.start() == 1
        assert [call.split()[0] for call in machine.calls] == ["uv"]
        assert "could not be installed" in machine.said


@pytest.mark.parametrize("manager", ["apt-get", "dnf", "pacman", "apk", "zypper"])
def test_missing_programs_are_named_and_installed(machine, manager):
    machine.remove("git", "bwrap")
    machine.add(manager)

    assert machine.start() == 0
    assert machine.said.startswith("Missing: git bubblewrap. Installing with")
    assert any(call.startswith(manager) and call.endswith(" git bubblewrap") for call in machine.calls)


def test_a_plain_user_installs_through_sudo_or_is_given_the_command(machine):
    machine.remove("bwrap")
    machine.add("dnf")
    machine.answer("id", "1000")

    assert machine.start() == 1
    assert machine.said.endswith("Run this as root, then try again:\n  dnf install -y bubblewrap\n")
    assert machine.calls == []

    machine.add("sudo")
    assert machine.start() == 0
    assert machine.calls[0] == "sudo sh -c dnf install -y bubblewrap"


@pytest.mark.parametrize("installing", ["exit 0", "exit 100"])
def test_another_python_is_refused_with_the_fix(machine, installing):
    shutil.rmtree(machine.project / ".venv")
    machine.add("python3", then="exit 1")
    machine.add("apt-get", then=installing)

    assert machine.start() == 1
    assert f"uv python install {PYTHON}" in machine.said


def test_an_environment_of_another_python_is_made_anew(machine):
    (machine.project / f".venv/lib/python{PYTHON}").rename(machine.project / ".venv/lib/python3.9")
    machine.add(f"python{PYTHON}")

    assert machine.start() == 0
    assert f"python{PYTHON} -m venv --clear .venv" in machine.calls
    assert "Install your own extensions in it again" in machine.said


def test_a_mac_is_sent_to_compose(machine):
    machine.answer("uname", "Darwin")

    assert machine.start() == 1
    assert "docker compose up" in machine.said


@needs_postgresql
def test_the_throwaway_servers_end_with_their_script(tmp_path):
    command = ["sh", "-c", "echo started; exec sleep 60"]
    script = Process([sys.executable, ROOT / "scripts/with_servers.py", *command], os.environ, tmp_path / "log")
    script.wait_for("started")
    children = psutil.Process(script.popen.pid).children()
    folders = [Path(child.cwd()) for child in children if child.name() in ("postgres", "redis-server")]

    script.stop()

    assert len(children) == 3
    assert not any(child.is_running() for child in children)
    assert folders
    assert not any(folder.exists() for folder in folders)
