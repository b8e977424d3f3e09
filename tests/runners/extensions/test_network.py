import io
import zipfile
from datetime import timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler
from ipaddress import ip_network

import pytest

from agents.rules import services
from agents.rules.models import Network, TeamRules
from runners.extensions.network import runtime
from runners.sandbox.layout import PACKAGES, PYTHON
from runners.sessions.access import session_get
from runners.sessions.requests import request_answer
from tests.fixtures.network import HOST, serving
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, children, delegate
from tests.servers.git_host import GitHost
from tests.servers.model import call, held, say

pytestmark = pytest.mark.usefixtures("worker")


def requests_of(api, session):
    return [event["data"] for event in api.events(session, "request.opened")]


def answer(api, session, **fields):
    request_id = requests_of(api, session)[-1]["request_id"]
    api.post(f"/sessions/{session}/answers", json={"request_id": request_id, **fields}).raise_for_status()


def wheel():
    files = {
        "greeting.py": "print('installed')",
        "greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
        "greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_pip_and_git_work_once_approved_and_not_before(api, model, settings, tmp_path):
    settings.RETINUE_ALLOWED_NETWORKS = [ip_network("127.0.0.0/30")]
    (tmp_path / "index/greeting").mkdir(parents=True)
    (tmp_path / "index/greeting/greeting-1-py3-none-any.whl").write_bytes(wheel())
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")) as index, GitHost(tmp_path) as git:
        git.create("acme/app")
        git.commit("acme/app", {"README": "cloned\n"})
        pip = f"PYTHONPATH={PACKAGES} {PYTHON[0]} -m pip install -q --disable-pip-version-check --retries 0"
        install = f"{pip} -i {index.url} --trusted-host {HOST} -t lib greeting && {PYTHON[0]} lib/greeting.py"
        clone = f"no_proxy= NO_PROXY= git clone -q {git.url}/acme/app.git && cat app/README"
        both = call("bash", command=f"{install}; {clone}")
        model.script("fetch", both, say("Waiting."), say("Still waiting."), both, say("Fetched."))

        session = api.start("fetch")
        assert api.wait(session, "waiting")["waiting_for"] == "approval"
        [blocked] = api.results(session)
        assert "installed" not in blocked["text"]
        assert "cloned" not in blocked["text"]
        assert f"[{HOST} is blocked, and a person has been asked" in blocked["text"]
        first, second = requests_of(api, session)
        assert (first["detail"], second["detail"]) == (HOST, "127.0.0.1")

        answer(api, session, approve=True)
        eventually(lambda: api.session(session)["result"] == "Still waiting.")
        answer(api, session, request_id=first["request_id"], approve=True)
        assert api.wait(session)["result"] == "Fetched."
    assert api.results(session)[-1]["text"].endswith("installed\ncloned\n")
    assert f"{HOST} is now allowed. You may retry." in model.requests_for("fetch")[3].messages[-1].text
    assert [each["verdict"] for each in api.get(f"/sessions/{session}/hosts").json()["results"]] == ["contacted"] * 2


def test_the_agent_works_on_meanwhile_and_a_grant_stays_in_its_session(api, model, site):
    fetch, other_work = call("bash", command=f"curl -s {site.url}"), held(call("bash", command="true"))
    model.script("fetch", fetch, fetch, other_work, fetch)
    session = api.start("fetch")
    other_work.wait_arrived()
    assert len(requests_of(api, session)) == 1
    answer(api, session, approve=True)
    other_work.release()
    assert api.wait(session)["status"] == "completed"
    assert api.results(session)[-1]["text"] == "hello from outside"

    unattended = api.run("fetch", unattended=True)
    assert unattended["status"] == "completed"
    assert "nobody is here to allow it" in api.results(unattended["id"])[-1]["text"]
    assert len(site.seen) == 1


def test_a_denial_holds_until_the_person_speaks_again(api, model, site):
    fetch = call("bash", command=f"curl -s {site.url}")
    model.script("fetch", fetch, say("Waiting."), fetch, say("Gave up."), fetch, say("Waiting again."))
    session = api.start("fetch")
    api.wait(session, "waiting")
    answer(api, session, approve=False, note="Use the vendored copy.")
    assert api.wait(session)["result"] == "Gave up."
    assert "Use the vendored copy." in model.requests_for("fetch")[2].messages[-1].text
    assert "was not allowed when asked" in api.results(session)[-1]["text"]

    api.message(session, "Ask again.")
    assert api.wait(session, "waiting")["result"] == "Waiting again."
    assert (len(requests_of(api, session)), site.seen) == (2, [])


def test_allowing_a_host_for_the_team_frees_every_session_that_waits(api, model, site, actor_as, team):
    fetch = call("bash", command=f"curl -s {site.url}")
    model.script("fetch", fetch, say("Waiting."), fetch)
    sessions = [api.wait(api.start("fetch"), "waiting")["id"] for _ in range(2)]
    request_id = requests_of(api, sessions[0])[0]["request_id"]
    by_key = api.post(
        f"/sessions/{sessions[0]}/answers", json={"request_id": request_id, "approve": True, "for_team": True}
    )
    assert by_key.status_code == 403

    admin = actor_as("admin")
    request_answer(
        actor=admin, session=session_get(admin, sessions[0]), request_id=request_id, approve=True, for_team=True
    )
    for session in sessions:
        assert api.wait(session)["status"] == "completed"
        assert api.results(session)[-1]["text"] == "hello from outside"
    assert services.rules_stored(team.pk).hosts == [HOST]


def test_an_unanswered_host_lets_the_session_end(api, model, site, monkeypatch):
    monkeypatch.setattr(TeamRules, "patience", timedelta(seconds=0.3))
    monkeypatch.setattr(runtime, "MAX_OPEN", 1)
    model.script("fetch", call("bash", command=f"curl -s {site.url} http://a.invalid"), say("Waiting."))
    session = api.run("fetch")
    assert session["status"] == "completed"
    assert [event["data"]["outcome"] for event in api.events(session["id"], "request.closed")] == ["expired"]
    assert "other hosts are waiting" in api.results(session["id"])[0]["text"]


def test_with_only_listed_hosts_nobody_is_asked(api, model, site, actor_as):
    services.network_set(actor=actor_as("admin"), network=Network.LISTED)
    model.script("fetch", call("bash", command=f"curl -so /dev/null {site.url}"))
    session = api.run("fetch")["id"]
    assert "is not among the hosts that this team allows" in api.results(session)[0]["text"]
    assert (requests_of(api, session), site.seen) == ([], [])


def test_a_childs_request_is_answered_at_the_root_and_holds_for_the_tree(api, model, site):
    fetch = call("bash", command=f"curl -s {site.url}")
    model.script("Root", delegate("Child"), WAIT, fetch)
    model.script("Child", fetch, say("Waiting."), fetch)
    root = api.start("Root")
    [child] = eventually(lambda: children(api, root))
    assert api.wait(child["id"], "waiting")["waiting_for"] == "approval"
    [request] = requests_of(api, child["id"])

    api.post(f"/sessions/{root}/answers", json={"request_id": request["request_id"], "approve": True})

    assert api.wait(root)["status"] == "completed"
    assert [api.results(each)[-1]["text"] for each in (child["id"], root)] == ["hello from outside"] * 2
