"""Says why sandboxes do not work on this machine, and what to do about it."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from retinue.core.interrupt import Interrupt
from runners.sandbox.layout import Layout
from runners.sandbox.sandbox import Sandbox
from runners.sandbox.values import Limits, SandboxError

_USE_COMPOSE = "Sandboxes need Linux. On macOS and Windows, install Docker and run `docker compose up` in the checkout."
_INSTALL = "Run `sudo apt-get install {0}` (Debian, Ubuntu) or `sudo dnf install {0}` (Fedora), then restart Retinue."
_UPGRADE = "Install bubblewrap 0.8 or later (Debian 12, Ubuntu 24.04), or run Retinue with `docker compose up`."
_DOCKER = (
    "Start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined` and as a user other than root, as docker-compose.yml does."
)
_APPARMOR = (
    "AppArmor restricts user namespaces on this host. Allow them for bubblewrap: "
    "`sudo apt-get install apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
)
_NAMESPACES = (
    "Allow user namespaces: `sudo sysctl -w user.max_user_namespaces=15000`, "
    "and on Debian also `sudo sysctl -w kernel.unprivileged_userns_clone=1`."
)


def find_problem() -> str | None:
    """Try a real sandbox. Return what is wrong and its fix, or None if it works."""
    if sys.platform != "linux":
        return _USE_COMPOSE
    if shutil.which("bwrap") is None:
        return f"bubblewrap is not installed. {_INSTALL.format('bubblewrap')}"
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        return "This kernel does not list a process's children, which the caps need. Use one with CONFIG_PROC_CHILDREN."
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Layout(Path(folder)), Limits())
        try:
            outcome = sandbox.run(
                ["bash", "-c", "true"], call_id="check", timeout=30, interrupt=Interrupt(), max_output=1000
            )
        except SandboxError as error:
            return f"{str(error).rstrip('.')}. {fix_for(str(error))}"
        finally:
            sandbox.stop()
    if not outcome.succeeded:
        return f"A trial command failed in the sandbox ({outcome.ending}). {outcome.output.decode(errors='replace')}"
    return None


def fix_for(complaint: str, root: Path = Path("/")) -> str:
    if "Unknown option" in complaint:
        return _UPGRADE
    for program, package in (("setpriv", "util-linux"), ("bash", "bash")):
        if program in complaint and "No such file" in complaint:
            return _INSTALL.format(package)
    if "execvp" in complaint or "shared libraries" in complaint or "Python" in complaint:
        return f"Commands run as a plain user, who must be able to read Python: `chmod -R a+rX {sys.base_prefix}`."
    fixes = []
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        fixes.append(_DOCKER)
    restriction = root / "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    if restriction.exists() and restriction.read_text().strip() == "1":
        fixes.append(_APPARMOR)
    return " ".join(fixes) or _NAMESPACES
