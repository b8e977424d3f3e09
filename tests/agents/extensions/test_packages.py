"""Packages that others wrote, found through their entry points."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from agents.extensions import registry
from agents.extensions.services import settings_save
from tests.fixtures.extensions import switch
from tests.servers.model import call, say

EXAMPLE = Path(__file__).parents[3] / "examples" / "word-count"
MANIFEST = "from agents.extensions.manifest import Manifest\nmanifest = Manifest(description='', version='1', {})"
RUNTIME = "runtime='runners.loop.interface.Extension'"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of installed packages. Fill it before anything asks the registry."""
    monkeypatch.syspath_prepend(tmp_path)
    registry.discover.cache_clear()
    yield tmp_path
    registry.discover.cache_clear()


def test_the_example_package_works_once_installed_and_enabled(site, api, worker, model, actor_as):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", site / "dist"]
    subprocess.run(build, cwd=EXAMPLE, check=True, capture_output=True)
    with ZipFile(next((site / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(site)
    registry.discover.cache_clear()
    switch(actor_as("admin"), on=["word-count"])
    settings_save(actor=actor_as("admin"), name="word-count", values={"limit": 2})
    model.script(
        "Count",
        call("write", path="poem", content="so much depends"),
        call("word_count", path="poem"),
        say("There are three words."),
        say("Three words."),
    )

    session = api.run("Count")

    assert session["result"] == "Three words."
    assert api.results(session["id"])[1]["text"] == "3 poem"
    assert "within 2 words" in model.requests_for("Count")[0].system


def test_broken_packages_are_listed_and_harm_nothing_else(site, api, worker, model, client_as):
    sources = {
        "raises": "raise RuntimeError('hunter2')",
        "exits": "raise SystemExit",
        "not-a-manifest": "manifest = 3",
        "misnamed": MANIFEST.format(f"name='other', {RUNTIME}"),
        "no-runtime": MANIFEST.format("name='no-runtime', runtime='nowhere.Runtime'"),
        "workspace": MANIFEST.format(f"name='workspace', {RUNTIME}"),
        "leans": MANIFEST.format(f"name='leans', requires=('raises',), {RUNTIME}"),
    }
    lines = ["[retinue.extensions]"]
    for number, (name, source) in enumerate(sources.items()):
        (site / f"faulty_{number}.py").write_text(source)
        lines.append(f"{name} = faulty_{number}:manifest")
    (info := site / "faulty-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
    registry.discover.cache_clear()

    page = client_as("member").get("/t/acme/agent/extensions/").text

    assert {each.name for each in registry.broken()} == set(sources) - {"leans"}
    assert page.count("repair or remove the package") == 6
    assert "It needs raises" in page
    assert "hunter2" not in page
    assert api.run("Hello")["status"] == "completed"
    assert "bash" in model.requests_for("Hello")[0].tool_names
