"""`retinue up` and `retinue doctor` as an operator meets them."""

import socket
import stat

import httpx2
import pytest

from tests.fixtures.server import ON_POSTGRESQL, Installation
from tests.fixtures.sessions import TeamApi, model_environment
from tests.servers.model import call, say

embedded_only = pytest.mark.skipif(ON_POSTGRESQL, reason="the embedded default is tried in the SQLite run")


def one_line_error(done):
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_from_the_first_start_to_a_finished_session(installation, model):
    secret = "made-up-key-in-the-environment"
    process = installation.up(SOME_VENDOR_TOKEN=secret)
    assert httpx2.get(f"{installation.url}/healthz").status_code == 200
    assert installation.setup_link.startswith(installation.url)
    model.script(
        "Look around",
        call("write", path="notes.txt", content="hello\n"),
        call("bash", command="cat notes.txt; env; cat /proc/1/environ"),
        say("All done."),
    )

    api = installation.team_api()
    session = api.run("Look around")

    assert (session["status"], session["result"]) == ("completed", "All done.")
    assert api.results(session["id"])[1]["text"].startswith("hello\n")
    assert secret not in f"{api.events(session['id'])}{process.log}{model.requests[-1].raw}"
    assert "already running" in one_line_error(installation.run("up", "--port", "0"))
    assert process.stop() == 0
    assert "Traceback" not in process.log


@embedded_only
def test_a_team_can_be_made_before_the_first_start_and_keys_are_private(tmp_path, model):
    fresh = Installation(tmp_path, model_environment(model))
    fresh.output("team", "create", "acme", "--owner", "owner@example.com")
    key = fresh.output("key", "create", "acme")
    process = fresh.up(PATH="/nowhere")
    try:
        assert TeamApi(fresh.url, "acme", key).run("Go")["status"] == "completed"
    finally:
        process.kill()

    assert "bubblewrap" in process.log
    for path in (fresh.data_dir, fresh.data_dir / "secret-key", fresh.data_dir / "master-keys"):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


@embedded_only
def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is taken" in one_line_error(Installation(tmp_path, {}).run("up", "--port", str(port)))


@embedded_only
@pytest.mark.parametrize(
    ("command", "env", "advice"),
    [
        ("migrate", {"RETINUE_CONCURRENCY": "many"}, "RETINUE_CONCURRENCY is not valid"),
        ("migrate", {"DATABASE_URL": "postgres:///retinue"}, "set RETINUE_SECRET_KEY and RETINUE_MASTER_KEYS"),
        ("worker", {}, "need DATABASE_URL and REDIS_URL"),
    ],
)
def test_a_wrong_setting_gets_one_line(tmp_path, command, env, advice):
    assert advice in one_line_error(Installation(tmp_path, env).run(command))


def test_doctor_passes_here_and_names_the_fix_for_what_is_missing(installation):
    assert installation.output("doctor").count("ok ") == 6

    broken = installation.run("doctor", PATH="/nowhere", RETINUE_MODEL="gpt-6")

    assert broken.returncode == 1
    assert "FAILED  git: git is not installed. Install it" in broken.stdout
    assert "FAILED  sandbox: " in broken.stdout
    assert "FAILED  model variables: RETINUE_MODEL must" in broken.stdout
