"""Retinue behind nginx, configured as docs/operations.md says. Runs where nginx is installed."""

import json
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress

import httpx2
import pytest
from websockets.sync.client import connect

from tests.deployment import ROOT
from tests.fixtures.server import ON_POSTGRESQL, Process
from tests.fixtures.sessions import eventually
from tests.operations.dashboard import Dashboard
from tests.servers.model import held, say

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")

pytestmark = pytest.mark.skipif(ON_POSTGRESQL or not NGINX, reason="needs nginx, and is the same on either database")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture
def proxied(installation, tmp_path):
    """The public address, and a TLS context that trusts the proxy."""
    public, private = free_port(), free_port()
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Retinue -days 1"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout retinue.key -out retinue.crt"
    subprocess.run(["openssl", *certificate.split(), *files.split()], cwd=tmp_path, capture_output=True, check=True)
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)[1]
    site = site.replace("443", f"127.0.0.1:{public}", 1).replace(":8000;", f":{private};")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
        f"http {{ access_log off; {folders} {site.replace('/etc/ssl/', '')} }}"
    )
    nginx = Process([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], {}, tmp_path / "nginx.log")
    installation.processes.append(nginx)
    installation.process = installation.spawn(
        "up", "--port", str(private), RETINUE_PUBLIC_URL=f"https://127.0.0.1:{public}"
    )
    eventually(lambda: accepts(public))
    return f"https://127.0.0.1:{public}", ssl.create_default_context(cafile=tmp_path / "retinue.crt")


def test_forms_uploads_streams_and_sockets_work_through_the_proxy(installation, proxied, model):
    url, trust = proxied
    owner = Dashboard(url, verify=trust)
    welcome = owner.set_up(installation.setup_link)
    assert str(welcome.url).startswith(f"{url}/t/acme/")
    assert "Strict-Transport-Security" in welcome.headers
    assert all(cookie.secure for cookie in owner.cookies.jar)

    headers = {"Authorization": f"Bearer {installation.output('key', 'create', 'acme')}"}
    api = httpx2.Client(base_url=f"{url}/api/v1/teams/acme", headers=headers, verify=trust, timeout=30)
    session = api.post("/sessions", json={}).raise_for_status().json()["id"]
    reply = held(say("Opening words, and the closing ones."), midway=True)
    model.script("Talk", reply)
    cookies = {"Cookie": f"sessionid={owner.cookies['sessionid']}"}
    address = f"wss{url.removeprefix('https')}/t/acme/sessions/{session}/socket/"
    with (
        connect(address, ssl=trust, origin=url, additional_headers=cookies, proxy=None) as transcript,
        api.stream("GET", f"/sessions/{session}/stream") as stream,
    ):
        transcript.recv(30)
        upload = [("files", ("large.bin", bytes(9 << 20)))]
        api.post(f"/sessions/{session}/messages", data={"text": "Talk"}, files=upload).raise_for_status()
        lines = stream.iter_lines()

        # The model is held halfway, so nothing on the way can be waiting for the end of its reply.
        assert any("Opening" in line for line in lines)
        eventually(lambda: "Opening" in json.dumps(transcript.recv(30)))
        reply.release()
        assert any("closing ones" in line for line in lines)

    assert api.get(f"/sessions/{session}/events", params={"limit": 1}).json()["next"].startswith(url)
