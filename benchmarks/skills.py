"""Times scans, imports and session starts against a real `retinue up` and a local git host.

Run it from a checkout: python -m benchmarks.skills
"""

import os
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.fixtures.server import Installation  # noqa: E402
from tests.fixtures.sessions import model_environment  # noqa: E402
from tests.fixtures.skills import skill_md  # noqa: E402
from tests.servers.git_host import Executable, GitHost  # noqa: E402
from tests.servers.model import ScriptedModel  # noqa: E402
from tests.servers.steps import DONE  # noqa: E402

RUNS = 5
STARTS = 60


def publish(github, count):
    """Skills of the usual size: 3 KB of instructions, a 280-character description, a script and a reference."""
    files = {}
    for number in range(count):
        folder = f"skills/skill-{number}"
        files[f"{folder}/SKILL.md"] = skill_md(f"skill-{number}", "Does a job. " * 23, os.urandom(1500).hex(" ", 8))
        files[f"{folder}/scripts/run.sh"] = Executable(f"#!/bin/sh\necho {number}\n")
        files[f"{folder}/reference.md"] = os.urandom(2000).hex(" ", 8)
    repository = f"bench/skills-{count}"
    paths = [path for path in files if path.endswith("SKILL.md")]
    return {"repository": repository, "commit": github.commit(repository, files), "paths": paths}


def timed(api, path, body):
    started = time.perf_counter()
    reply = api.post(path, json=body).raise_for_status().json()
    return time.perf_counter() - started, reply


def time_to_first_request(api, model):
    asked, times = threading.Event(), []

    def note(request):
        times.append(time.perf_counter())
        asked.set()
        return DONE

    model.script("Start", note)
    started = time.perf_counter()
    session = api.start("Start")
    assert asked.wait(30)
    api.wait(session)
    return times[0] - started


def report(what, seconds):
    print(f"{what:<48}{statistics.median(seconds) * 1000:>8.1f} ms")


def measure(installation, github, model):
    bare, skilled = installation.team_api("bare"), installation.team_api("skilled")
    for count in 400, 3000:
        body = {"repository": publish(github, count)["repository"]}
        runs = [timed(skilled, "/skills/scan", body) for _ in range(RUNS)]
        assert all(len(reply["skills"]) == count for _, reply in runs)
        report(f"Scan {count:,} skills", [seconds for seconds, _ in runs])

    hundred = publish(github, 100)
    importers = [installation.team_api(f"importer-{run}") for run in range(3)]
    report("Import 100 skills", [timed(api, "/skills", hundred)[0] for api in importers])

    timed(skilled, "/skills", publish(github, 200))
    time_to_first_request(bare, model)
    report("First start with 200 skills, which unpacks them", [time_to_first_request(skilled, model)])
    # Shuffled, so that other load, and the sandbox that the last session is still starting, fall on both alike.
    starts = {bare: [], skilled: []}
    for api in random.Random(0).sample([bare, skilled] * STARTS, 2 * STARTS):
        starts[api].append(time_to_first_request(api, model))
    report("Warm start with no skills", starts[bare])
    report("Warm start with 200 skills", starts[skilled])


def main():
    with tempfile.TemporaryDirectory() as scratch, GitHost(Path(scratch, "github")) as github, ScriptedModel() as model:
        installation = Installation(Path(scratch), model_environment(model) | {"RETINUE_GITHUB_URL": github.url})
        server = installation.up()
        try:
            measure(installation, github, model)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
