"""A small installation in the middle of its work, and the check that a copy of it carries on.

`.venv/bin/python -m tests.operations.sample` saves one of this version under samples/, with `retinue backup`.
Its keys are made up on the spot, and guard nothing.
"""

import io
import json
import os
import tempfile
from importlib.metadata import version
from pathlib import Path

import django

if __name__ == "__main__":
    os.environ.pop("TEST_DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()

from tests.fixtures.server import Installation
from tests.fixtures.sessions import TeamApi, model_environment
from tests.operations.dashboard import Dashboard, code_of
from tests.servers.model import ScriptedModel, call, held, say

SAMPLES = Path(__file__).with_name("samples")
EVERY_BYTE = bytes(range(256))
PROVIDER_KEY = "made-up-provider-key-0123456789"
FINISHED, AT_WORK = "Write a note", "Count once"


def _script(model, *, second_turn):
    model.script(
        FINISHED,
        call("write", path="note.txt", content="tea ☕\n"),
        say("Written."),
        call("read", path="note.txt"),
        say("Read."),
    )
    model.script(AT_WORK, call("bash", command="echo once >> count.txt"), second_turn)


def fill(installation, model):
    """Start the server and use it. Return what a copy needs to be checked."""
    waiting = held()
    _script(model, second_turn=waiting)
    installation.up(RETINUE_ALLOWED_NETWORKS="127.0.0.1")
    owner = Dashboard(installation.url)
    owner.set_up(installation.setup_link)
    facts = {"totp": owner.turn_two_step_on(), "key": installation.output("key", "create", "acme")}

    # In a team of its own, because a later run has the model at another address.
    owner.submit("/teams/new/", name="Keyed")
    owner.submit("/t/keyed/agent/models/openai-compatible/", key=PROVIDER_KEY, address=model.url, model="scripted")

    api = TeamApi(installation.url, "acme", facts["key"])
    attached = [("files", ("bytes.bin", io.BytesIO(EVERY_BYTE)))]
    facts["finished"] = api.post("/sessions", data={"prompt": FINISHED}, files=attached).raise_for_status().json()["id"]
    assert api.wait(facts["finished"])["result"] == "Written."
    facts["events"] = len(api.events(facts["finished"]))
    facts["at_work"] = api.start(AT_WORK)
    waiting.wait_arrived()
    return facts


def assert_carries_on(installation, model, facts):
    _script(model, second_turn=say("Counted."))
    installation.up()
    api, finished = TeamApi(installation.url, "acme", facts["key"]), facts["finished"]

    assert len(api.events(finished)) == facts["events"]
    [attached] = [file for event in api.events(finished) for file in event["data"].get("files", [])]
    assert api.get(f"/sessions/{finished}/attachments/{attached['id']}").content == EVERY_BYTE
    api.message(finished, "Now read it")

    owner = Dashboard(installation.url)
    assert owner.sign_in().url.path == "/accounts/login/code/"
    owner.submit("/accounts/login/code/", code=code_of(facts["totp"]))
    # The page decrypts the team's credentials.
    assert PROVIDER_KEY[-4:] in owner.get("/t/keyed/agent/models/").raise_for_status().text
    # New rows get ids that the old ones do not have.
    assert owner.submit("/teams/new/", name="Newer").url.path.startswith("/t/newer/")

    assert api.wait(finished)["result"] == "Read."
    assert "tea ☕" in api.results(finished)[-1]["text"]
    assert api.wait(facts["at_work"])["result"] == "Counted."
    assert len(api.results(facts["at_work"])) == 1


def main():
    archive = SAMPLES / f"{version('retinue')}.tar.gz"
    SAMPLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        installation = Installation(Path(folder), model_environment(model))
        try:
            facts = fill(installation, model)
            archive.write_bytes(Path(installation.output("backup", folder)).read_bytes())
        finally:
            installation.process.kill()
    facts_of(archive).write_text(json.dumps(facts, indent=2) + "\n")
    print(archive)


def facts_of(archive):
    return archive.with_name(archive.name.replace(".tar.gz", ".json"))


if __name__ == "__main__":
    main()
