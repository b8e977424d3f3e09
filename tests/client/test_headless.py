"""`retinue run` in scripts, and the examples of the docs."""

import json
import re
import socket
import subprocess
import sys
import threading
import unicodedata
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from agents.rules.models import Approvals
from agents.rules.services import approvals_set
from retinue.client.api import session_path
from retinue.client.errors import ClientError
from retinue.client.logins import server_address
from retinue.client.terminal import safe
from runners.sessions import services
from runners.sessions.models import Session
from tests.fixtures.checkouts import committed
from tests.fixtures.repositories import SHOP
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, children, delegate
from tests.fixtures.terminal import ROOT, examples
from tests.servers.model import call, fail, held, say


@pytest.fixture
def keyed(shell, api_client, worker):
    shell.env["RETINUE_API_KEY"] = api_client().secret
    return shell


def test_the_examples_run(keyed, model, api):
    model.script("fizzbuzz", call("write", path="fizzbuzz.txt", content="1 2 Fizz"), say("It prints Fizz."))
    blocks = [
        *examples("README.md", "## From scripts and the terminal"),
        *examples("docs/api.md", "# API"),
        *examples("docs/cli.md", "## Scripts"),
    ]

    done = [keyed.script(block) for block in blocks]

    assert [each.returncode for each in done] == [0] * 4, done
    by_command, by_curl, by_polling, scripts = (each.stdout for each in done)
    assert by_command == by_polling == (keyed.home / "answer.md").read_text() == "It prints Fizz.\n"
    assert api.wait(json.loads(by_curl)["id"])["result"] == "It prints Fizz."
    assert scripts == "It prints Fizz.\nDone.\n"
    assert model.requests_for("to this brief:\n\nPrint the numbers")


def test_the_example_of_a_repository_ends_in_a_pull_request(keyed, model, shop, github_api):
    model.script("failing test", call("edit", path="cart.py", old_text="max", new_text="sum"))
    [example] = examples("docs/repositories.md", "# Repositories, review and pull requests")

    done = keyed.script(example)

    assert done.returncode == 0, done
    [pull] = github_api.pulls
    assert pull["title"] == "Add prices up"
    assert "cart.py" in done.stdout
    assert done.stdout.endswith(f"{pull['html_url']}\n")


def test_the_workflows_step_reports_failed_verification(keyed, model, shop, github):
    steps = yaml.safe_load((ROOT / "examples/github-actions/retinue-review.yml").read_text())["jobs"]["review"]["steps"]
    model.script("+a line", call("write", path="bad.py", content="def ("), *[say("Looks\x1b[2J fine.")] * 9)
    (keyed.home / "changes.diff").write_bytes(b"\xef\xbb\xbf+a line\r\n")

    done = keyed.script(steps[-1]["run"], GITHUB_REPOSITORY=SHOP, COMMIT="main", GITHUB_STEP_SUMMARY="summary")

    assert (done.returncode, (keyed.home / "summary").read_text()) == (3, "Looks\ufffd[2J fine.\n"), done.stderr


def test_a_failed_session_prints_no_answer(keyed, model, team):
    model.script("Doomed", fail(401, times=None))
    done = keyed.script("echo Doomed | retinue run")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Error: The session failed." in done.stderr
    assert Session.objects.of(team.pk).get().unattended


def test_a_script_never_waits_on_an_attended_session(keyed, model, api):
    model.script("Hello", say("Hi."), call("ask_user", questions=[{"text": "Which?"}], assumption="Any"), say("Chose."))
    done = keyed.run("run", "--session", api.run("Hello")["id"], "Choose")
    assert (done.returncode, done.stdout) == (0, "Chose.\n")


def test_a_script_denies_the_approval_that_a_child_already_waits_for(keyed, model, api, actor_as):
    approvals_set(actor=actor_as("admin"), approvals=Approvals.RISKY, patience_minutes=5)
    model.script("Tidy", delegate("Sweep"), WAIT, *[say("Left it.")] * 3)
    model.script("Sweep", call("bash", command="rm -r build"), say("Could not."))
    session_id = api.start("Tidy")
    eventually(lambda: [child["waiting_for"] for child in children(api, session_id)] == ["approval"])

    process = keyed.spawn("retinue", "run", "--session", session_id, "Go on")

    assert process.communicate(timeout=15)[0] == "Left it.\n"


@pytest.mark.parametrize(
    ("service", "options"), [("session_create", []), ("session_send", ["--here"])], ids=["empty", "here"]
)
def test_a_signal_during_the_first_request_stops_the_session(
    keyed, token_client, model, team, monkeypatch, service, options
):
    model.script("Slow", held())
    keyed.env["RETINUE_API_KEY"] = token_client("member").secret
    committed(keyed.home / "shop", {"a": b"a"})
    real = getattr(services, service)

    def interrupted(**arguments):
        process.terminate()
        return real(**arguments)

    monkeypatch.setattr(services, service, interrupted)
    process = keyed.spawn("env", "-C", "shop", "retinue", "run", *options, "Slow")

    assert process.wait(15) == 130
    eventually(lambda: Session.objects.of(team.pk).filter(status="cancelled").exists(), seconds=5)


def test_a_signal_stops_the_session(keyed, model, team):
    model.script("Slow", held())
    process = keyed.spawn("retinue", "run", "Slow")
    process.stderr.readline()
    process.terminate()
    assert process.wait(20) == 130
    eventually(lambda: Session.objects.of(team.pk).get().status == "cancelled")


class Relay:
    """Passes connections on to the test's server, until `cut`."""

    def __init__(self, url):
        self._target = ("127.0.0.1", int(url.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._open = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._target)
                self._open += ends
                for source, sink in (ends, ends[::-1]):
                    threading.Thread(target=self._pump, args=(source, sink), daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)

    def cut(self):
        while self._open:
            with self._open.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._listener)
        self.cut()


def test_a_dropped_connection_misses_nothing_of_a_root_or_its_child(keyed, model, api, web, request):
    relay, child_answer = Relay(web), held(say("Found."))
    request.addfinalizer(relay.close)
    model.script("Root", delegate("Look"), WAIT, say("All found."))
    model.script("Look", call("find", pattern="*"), child_answer)
    keyed.env["RETINUE_URL"] = relay.url
    process, lines = keyed.spawn("retinue", "run", "--mode", "json", "Root"), []
    while not (lines and lines[-1]["subagent"] and lines[-1]["type"] == "tool.finished"):
        lines.append(json.loads(process.stdout.readline()))

    relay.cut()
    child_answer.release()

    *events, result = lines + [json.loads(line) for line in process.stdout]
    assert (process.wait(), result["type"], result["data"]["result"]) == (0, "result", "All found.")
    assert "Reconnecting" in process.stderr.read()
    for session_id in (result["session"], children(api, result["session"])[0]["id"]):
        heard = [event["seq"] for event in events if event["session"] == session_id]
        assert heard == [event["seq"] for event in api.events(session_id)]


def test_each_mistake_gets_one_line(keyed):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        mistakes = {
            "Cannot reach": {"RETINUE_URL": f"127.0.0.1:{unheard.getsockname()[1]}"},
            "wrong, expired or revoked": {"RETINUE_API_KEY": "rtn_key_0"},
            "Not found in the team other": {"RETINUE_TEAM": " Other\r"},
            "not signed in": {"RETINUE_API_KEY": ""},
            "A team key cannot choose": {},
        }
        for expected, env in mistakes.items():
            done = keyed.run("run", "--model", "scripted", "Hello", **env)
            assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
            assert expected in done.stderr


def test_a_wrong_argument_gets_one_line(keyed):
    for expected, arguments in {"not a session's id": ["show", "."], "not UTF-8": ["send", "id", "\udcff"]}.items():
        done = keyed.run("sessions", *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert expected in done.stderr


def test_a_sessions_link_serves_as_its_id():
    assert session_path(" https://example.com/t/acme/sessions/abc2/changes/?a=b\n", "/diff") == "/sessions/abc2/diff"


def test_help_imports_neither_django_nor_the_client():
    argv = [sys.executable, "-X", "importtime", "-c", "from retinue.cli.main import app; app(['--help'])"]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(argv, capture_output=True, text=True, check=True).stderr))
    assert "typer" in imported
    assert not imported & {"django", "httpx2", "pydantic", "rich", "prompt_toolkit", "asyncio", "filelock"}


@given(st.text(st.sampled_from("\x1b[]0;m\x07\x9b\r\n\t\x08\x7fé\ud800") | st.characters()))
def test_safe_text_holds_no_control_character(text):
    assert {each for each in safe(text) if unicodedata.category(each) in ("Cc", "Cs")} <= {"\n", "\t"}


def test_an_address_is_taken_as_people_paste_it():
    assert server_address(" Retinue.example.com/t/acme/sessions/ \r\n") == "https://retinue.example.com"
    assert server_address("localhost:8000/") == "http://localhost:8000"
    for wrong in ("ftp://example.com", "https://", "example.com:port", "example.com:99999"):
        with pytest.raises(ClientError, match="not a server's address"):
            server_address(wrong)
