import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.runners.sandbox.confinement import CHECKS, MADE_UP_KEY

PROJECT = Path(__file__).parents[3]
PACKAGES = Path(psutil.__file__).parents[1]
SYSTEM_PYTHON = f"/usr/bin/python3.{sys.version_info.minor}"
NOBODY = 65534


def as_plain_user():
    if os.geteuid() != 0:
        return sys.executable, {}
    # Root's own interpreter may lie in a folder that no one else can enter.
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    for python in (sys.executable, SYSTEM_PYTHON):
        needed = f"test -x {python} -a -r {__file__} -a -r {PACKAGES}"
        if subprocess.run(needed.split(), check=False, **user).returncode == 0:
            return python, user
    return pytest.skip("A plain user cannot reach this checkout and a matching interpreter.")


@pytest.mark.parametrize("check", [check.__name__ for check in CHECKS])
@pytest.mark.parametrize("server", ["root", "plain"])
def test_confinement(server, check):
    if server == "root" and os.geteuid() != 0:
        pytest.skip("Only root can run a server as root.")
    python, user = (sys.executable, {}) if server == "root" else as_plain_user()
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": f"{PROJECT}:{PROJECT / 'platform'}:{PACKAGES}",
        "MADE_UP_KEY": MADE_UP_KEY,
    }

    run = subprocess.run(
        [python, "-m", "tests.runners.sandbox.confinement", check],
        env=environment,
        cwd="/",
        capture_output=True,
        text=True,
        check=False,
        **user,
    )

    assert (run.returncode, run.stderr) == (0, "")
