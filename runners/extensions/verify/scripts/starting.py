"""Runs inside the sandbox: copies a project's starting state. It runs no project code."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from runners.checkpoints.script import PROJECT, STORE, Failed, git, paths
from runners.extensions.verify.scripts.finding import text

SCRATCH = Path("/tmp/.retinue-start")
COPY = SCRATCH / "project"


def moved(value: str) -> str:
    """With each path into the project turned to the copy."""
    return re.sub(rf"(?<![\w./-]){PROJECT}(?![\w.-])", str(COPY), value)


def copy_start(base: str) -> str:
    """Copy the project with what is installed in it, and undo the changes there. Return variables for it, as JSON."""
    remove()
    SCRATCH.mkdir(parents=True)
    subprocess.run(["cp", "-a", "--reflink=auto", PROJECT, COPY], check=True)
    index = shutil.copy(STORE / "index", SCRATCH)
    try:
        # Python would trust what it compiled from a file of the same size, written in the same second.
        for changed in paths("diff-index", "--cached", "--name-only", base):
            shutil.rmtree((COPY / os.fsdecode(changed)).with_name("__pycache__"), ignore_errors=True)
        git("read-tree", "--reset", "-u", base, GIT_WORK_TREE=str(COPY), GIT_INDEX_FILE=str(index))
    except Failed as failure:
        raise SystemExit(str(failure)) from None

    # Nothing may lead back to the changed files: no link, no variable and no editable install.
    links = subprocess.run(["find", COPY, "-lname", f"{PROJECT}*", "-print0"], capture_output=True, check=True).stdout
    for link in (Path(os.fsdecode(name)) for name in links.split(b"\0")[:-1]):
        target = moved(str(link.readlink()))
        link.unlink()
        link.symlink_to(target)
    variables = {name: moved(value) for name, value in os.environ.items() if moved(value) != value}
    homes = (PROJECT / ".venv", PROJECT / "venv", Path.home() / ".local")
    installs = [str(file) for home in homes for file in home.glob("lib/*/site-packages/*.pth")]
    finders = [str(file) for home in homes for file in home.glob("lib/*/site-packages/__editable__*.py")]
    roots = re.findall(rf"^{PROJECT}(?:/.*)?$", text(*installs), re.MULTILINE)
    roots += [str(Path(package).parent) for package in re.findall(rf"'({PROJECT}/[^']+)'", text(*finders))]
    if roots:
        variables["PYTHONPATH"] = moved(":".join(filter(None, [os.environ.get("PYTHONPATH"), *roots])))
    return json.dumps(variables)


def remove() -> str:
    subprocess.run(["chmod", "-Rf", "u+rwX", SCRATCH])
    shutil.rmtree(SCRATCH, ignore_errors=True)
    return ""
