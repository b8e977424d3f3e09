"""Times starts, checkpoints and diffs against a real `retinue up` and a local git host.

Run it from a checkout: python -m benchmarks.repositories
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.fixtures.server import Installation  # noqa: E402
from tests.fixtures.sessions import model_environment  # noqa: E402
from tests.servers.git_host import GitHost  # noqa: E402
from tests.servers.model import ScriptedModel  # noqa: E402
from tests.servers.steps import DONE, call  # noqa: E402

RUNS = 3
EDIT = call("bash", command="for file in $(git ls-files | head -10); do echo edited >> $file; done")


def publish(github, count):
    """Files of 2 KB, fifty to a folder."""
    files = {f"part-{number // 50}/file-{number}.txt": os.urandom(1000).hex("\n", 32) for number in range(count)}
    github.commit(f"bench/files-{count}", files)
    return f"bench/files-{count}"


def until_completed(api, session_id):
    while (session := api.session(session_id))["status"] != "completed":
        assert session["status"] != "failed", session["error"]
        time.sleep(0.01)
    return time.perf_counter()


def one_session(api, model, repository):
    """A start lasts until the first model request. A checkpoint lasts from the model's answer to `completed`."""
    asked = []

    def noted(step):
        return lambda request: asked.append(time.perf_counter()) or step

    model.script("Edit", noted(EDIT), noted(DONE), noted(DONE))
    started = time.perf_counter()
    session_id = api.start("Edit", repository=repository)
    changed = until_completed(api, session_id) - asked[-1]
    api.message(session_id, "Thanks.")
    unchanged = until_completed(api, session_id) - asked[-1]
    before = time.perf_counter()
    files = api.get(f"/sessions/{session_id}/diff").raise_for_status().json()["files"]
    diff = time.perf_counter() - before
    assert len(files) == 10
    return {
        "Second start": asked[0] - started,
        "Checkpoint, 10 files changed": changed,
        "Checkpoint, nothing changed": unchanged,
        "Diff": diff,
    }


def measure(api, github, model):
    one_session(api, model, publish(github, 10))  # so that no figure includes the server's own warming up
    for count in 100, 30_000:
        repository = publish(github, count)
        first, *later = [one_session(api, model, repository) for _ in range(1 + RUNS)]
        figures = {"First start": first["Second start"]}
        figures |= {what: statistics.median(run[what] for run in later) for what in first}
        for what, seconds in figures.items():
            print(f"{count:>6,} files  {what:<32}{seconds * 1000:>8.0f} ms")


def main():
    with tempfile.TemporaryDirectory() as scratch, GitHost(Path(scratch, "github")) as github, ScriptedModel() as model:
        installation = Installation(Path(scratch), model_environment(model) | {"RETINUE_GITHUB_URL": github.url})
        server = installation.up()
        try:
            measure(installation.team_api(), github, model)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
