"""The wheel is a whole installation, and what an operator is told about it is true."""

import re
import site
import subprocess
import sys
import tomllib
import venv
import zipfile

import httpx2
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deployment import ROOT
from tests.fixtures.server import ON_POSTGRESQL, Installation
from tests.servers.model import call, say

pytestmark = pytest.mark.skipif(ON_POSTGRESQL, reason="the same on either database")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [ROOT / path for path in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_every_package(wheel):
    files = {
        str(path.relative_to(package.parent))
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert files - set(archive.namelist()) == set()


def test_installed_from_the_wheel_it_serves_pages_and_runs_a_sandboxed_session(wheel, installation, model, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)
    # This lends the dependencies but not the checkout: .pth files in a folder added this way are not read.
    (next(home.glob("lib/*/site-packages")) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    installation.command = [str(home / "bin/retinue")]
    installation.env.pop("PYTHONPATH", None)
    model.script("Look around", call("bash", command="hostname"), say("All done."))

    installation.up()
    page = httpx2.get(installation.setup_link, follow_redirects=True).raise_for_status()
    api = installation.team_api()
    session = api.run("Look around")

    assert (assets := re.findall(r'"(/static/[^"]+)"', page.text))
    assert {httpx2.get(installation.url + asset).status_code for asset in assets} == {200}
    assert session["status"] == "completed"
    assert api.results(session["id"])[0]["text"].strip() == "sandbox"


def test_the_deployment_checks_are_clean_behind_https(tmp_path):
    installation = Installation(tmp_path, {"RETINUE_PUBLIC_URL": "https://retinue.example.com"})
    installation.command = [sys.executable, str(ROOT / "manage.py")]

    assert "no issues (0 silenced)" in installation.output("check", "--deploy", "--fail-level", "WARNING")


@pytest.mark.parametrize(("lock", "extras"), [("requirements.txt", []), ("requirements-dev.txt", ["dev"])])
def test_the_lock_is_plain_pins_that_satisfy_the_project(lock, extras):
    lines = [line for line in (ROOT / lock).read_text().splitlines() if not line.startswith("#")]
    pins = dict(re.fullmatch(r"([\w-]+)==(\S+)(?: ; .+)?", line).groups() for line in lines)
    project = PROJECT["project"]
    wanted = project["dependencies"] + [each for extra in extras for each in project["optional-dependencies"][extra]]

    for requirement in map(Requirement, wanted):
        pin = pins.get(canonicalize_name(requirement.name))
        assert pin, f"{requirement} is not pinned. Run scripts/lock."
        assert pin in requirement.specifier, f"{pin} does not satisfy {requirement}. Run scripts/lock."
