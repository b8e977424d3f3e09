"""The proxy, as commands in a real sandbox meet it."""

import socket
import ssl
import subprocess
import threading
from functools import partial
from ipaddress import ip_address

import pytest

from agents.rules import services
from agents.rules.models import Network
from retinue.core import eventloop, http
from retinue.core.errors import Refusal
from runners.egress import proxy
from runners.egress.gate import admit, gate_of
from runners.egress.models import hosts_of
from runners.sandbox import bridge
from runners.sessions.services import session_create
from tests.fixtures.network import HOST, Echo, serving
from tests.runners.sandbox.support import is_running, open_sandbox, sh, wait_until


@pytest.fixture
def admin(transactional_db, actor_as):
    return actor_as("admin")


@pytest.fixture
def session(admin, model):
    return session_create(actor=admin)


@pytest.fixture
def sandbox(tmp_path, session):
    with open_sandbox(tmp_path / "data") as sandbox:
        sandbox.bridge.proxy = partial(proxy.serve, gate_of(session))
        yield sandbox


@pytest.fixture
def looked_up(monkeypatch):
    """Every name leads to the test's host, except those under `internal`, which lead to a private one."""
    names = []

    async def resolve(host):
        names.append(host)
        return [ip_address("127.0.0.3" if host.endswith(".internal") else HOST)]

    monkeypatch.setattr("retinue.core.outbound._resolve", resolve)
    return names


def out(sandbox, command, **options):
    return sh(sandbox, command, **options).output.decode()


def listed(session):
    return {each.host: each.verdict for each in hosts_of(session)}


def test_a_name_is_looked_up_only_once_it_is_allowed(sandbox, session, admin, site, looked_up):
    url = f"http://API.Example.test.:{site.server_port}/a?b"
    assert "api.example.test is blocked until a person allows it" in out(sandbox, f"curl -s {url}")
    assert "403" in out(sandbox, f"curl -sS --proxytunnel {url}")
    assert (looked_up, site.seen, listed(session)) == ([], [], {"api.example.test": "unapproved"})

    services.hosts_add(actor=admin, hosts="*.example.test")
    assert out(sandbox, f"curl -s -H 'Host: other.test' --proxy-user a:b {url}") == "hello from outside"
    assert out(sandbox, f"curl -s --proxytunnel {url}") == "hello from outside"
    path, headers = site.seen[0]
    assert (path, headers.get_all("Host")) == ("/a?b", [f"api.example.test:{site.server_port}"])
    assert "Proxy-Authorization" not in headers
    assert listed(session) == {"api.example.test": "contacted"}


@pytest.mark.parametrize("network", [Network.ASK, Network.PUBLIC])
def test_private_addresses_are_refused_whatever_the_rules(sandbox, admin, site, looked_up, network):
    services.network_set(actor=admin, network=network)
    services.hosts_add(actor=admin, hosts="db.internal")
    with socket.create_server(("127.0.0.1", 0)) as private:
        port = private.getsockname()[1]
        for host in ("127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "localhost", "db.internal"):
            command = f"curl -s --noproxy '' http://{host}:{port}/"
            assert "private address" in out(sandbox, command)
            assert "private address" in out(sandbox, command, open_network=True)
        private.setblocking(False)
        with pytest.raises(BlockingIOError):
            private.accept()


def test_large_bodies_pass_whole_both_ways(sandbox, admin, site):
    services.hosts_add(actor=admin, hosts=site.url)
    sh(sandbox, "head -c 8000000 /dev/urandom > sent")
    for option in ("-H Expect:", "-H Expect: --proxytunnel"):
        assert sh(sandbox, f"curl -s {option} --data-binary @sent {site.url} | cmp - sent").succeeded


def test_an_open_run_reaches_any_public_host_and_no_other_command_does(sandbox, session, site):
    sh(sandbox, "sleep 77 &")
    hold = f"exec 3<>/dev/tcp/127.0.0.1/61080; printf 'CONNECT {HOST}:{site.server_port} HTTP/1.0\\r\\n\\r\\n' >&3"
    script = f"curl -s {site.url}; {hold}; read -r <&3; (cat <&3; touch cut) >/dev/null 2>&1 &"
    assert out(sandbox, script, open_network=True) == "hello from outside"
    assert not is_running(sandbox, "sleep 77")
    assert "blocked" in out(sandbox, f"curl -s {site.url}")
    wait_until(lambda: sh(sandbox, "test -e cut").succeeded)
    assert hosts_of(session).get().contacted


def test_a_command_waits_while_the_network_is_open(sandbox, site):
    script = f"curl -s {site.url}; sleep 0.3"
    set_up = threading.Thread(target=sh, args=[sandbox, script], kwargs={"open_network": True})
    set_up.start()
    wait_until(lambda: site.seen)
    assert "blocked" in out(sandbox, f"curl -s {site.url}")
    set_up.join()


def test_removing_a_host_cuts_its_tunnels(sandbox, admin, site, monkeypatch):
    monkeypatch.setattr(proxy, "RECHECK_SECONDS", 0.05)
    services.hosts_add(actor=admin, hosts=HOST)
    hold = f"exec 3<>/dev/tcp/127.0.0.1/61080; printf 'CONNECT {HOST}:{site.server_port} HTTP/1.0\\r\\n\\r\\n' >&3"
    assert "200" in out(sandbox, f"{hold}; head -c 12 <&3; (cat <&3; touch cut) >/dev/null 2>&1 &")
    services.host_remove(actor=admin, host=HOST)
    wait_until(lambda: sh(sandbox, "test -e cut").succeeded)


def test_a_host_that_hangs_is_let_go_once_its_client_has_left(sandbox, admin, site, monkeypatch):
    monkeypatch.setattr(proxy, "LINGER_SECONDS", 0)
    services.hosts_add(actor=admin, hosts=HOST)
    with socket.create_server((HOST, 0)) as silent:
        sh(sandbox, f"curl -s http://{HOST}:{silent.getsockname()[1]}/ & echo $! > pid")
        with silent.accept()[0] as connection:
            assert connection.recv(1000).startswith(b"GET / ")
            sh(sandbox, "kill $(cat pid)")
            assert connection.recv(1000) == b""


def test_a_sandbox_gets_only_so_many_connections(sandbox, monkeypatch):
    monkeypatch.setattr(bridge, "MAX_CONNECTIONS", 2)
    port = "/dev/tcp/127.0.0.1/61080"
    assert out(
        sandbox, f"exec 3<>{port} 4<>{port} 5<>{port}; cat <&5; echo nonsense >&3; echo >&3; head -c 12 <&3"
    ) == ("HTTP/1.1 400")


class Upstream(Echo):
    """An operator's proxy that answers for every host."""

    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.handle_one_request()


def test_the_operators_proxy_is_used(sandbox, admin, site, looked_up, settings):
    services.network_set(actor=admin, network=Network.PUBLIC)
    with serving(Upstream) as upstream:
        address = upstream.url.replace("//", "//me:p%40ss@")
        settings.RETINUE_ENVIRONMENT = {"HTTPS_PROXY": address, "http_proxy": address, "NO_PROXY": "near.test"}
        far = f"http://far.test:{site.server_port}/"
        assert out(sandbox, f"curl -s {far}; curl -sp {far}") == "hello from outside" * 2
        assert [path for path, _ in upstream.seen] == [f"{HOST}:{site.server_port}", "/"] * 2
        assert [headers["Proxy-Authorization"] for _, headers in upstream.seen[:2]] == ["Basic bWU6cEBzcw==", None]
        assert "p%40ss" not in out(sandbox, "env")
        assert not site.seen
        assert out(sandbox, f"curl -s http://near.test:{site.server_port}/") == "hello from outside"
        assert len(site.seen) == 1

        settings.RETINUE_PROXY_RESOLVES = True
        del upstream.seen[:], looked_up[:]
        sh(sandbox, f"curl -s {far}; curl -sp {far}")
        assert [path for path, _ in upstream.seen] == [far, f"far.test:{site.server_port}", "/"]
        assert not looked_up


def test_the_operators_certificates_are_trusted_and_their_key_stays_out(request, tmp_path, admin, site, monkeypatch):
    bundle = tmp_path / "bundle.pem"
    make = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST} -keyout -"
    bundle.write_bytes(subprocess.run(make.split(), capture_output=True, check=True).stdout)
    monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bundle)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    services.hosts_add(actor=admin, hosts=HOST)

    sandbox = request.getfixturevalue("sandbox")
    assert out(sandbox, f"curl -s https://{HOST}:{site.server_port}/") == "hello from outside"
    assert out(sandbox, "grep -o 'BEGIN.*[A-Z]' $PIP_CERT") == "BEGIN CERTIFICATE\n"


def test_tools_on_the_server_obey_the_same_rules(session, admin, site, looked_up):
    services.network_set(actor=admin, network=Network.LISTED)
    services.hosts_add(actor=admin, hosts="bücher.test db.internal")
    eventloop.run(admit(session, "https://BÜCHER.test/page"))
    for url, reason in (("https://a.test", "not among"), ("http://db.internal", "private"), ("file:///x", "no valid")):
        with pytest.raises(Refusal, match=reason):
            eventloop.run(admit(session, url))
    assert listed(session) == {"xn--bcher-kva.test": "contacted", "a.test": "unlisted", "db.internal": "private"}
    assert "a.test" not in looked_up


def test_the_servers_own_guarded_requests_use_the_operators_proxy(session, admin, site, looked_up, settings):
    def get(host):
        url = f"http://{host}:{site.server_port}/"
        eventloop.run(admit(session, url))
        return eventloop.run(http.client(trusted=False).get(url)).text

    services.network_set(actor=admin, network=Network.PUBLIC)
    with serving(Upstream) as upstream:
        address = upstream.url.replace("//", "//me:p%40ss@")
        settings.RETINUE_ENVIRONMENT = {"HTTPS_PROXY": address, "NO_PROXY": "near.test"}
        assert get("far.test") == "hello from outside"
        assert [path for path, _ in upstream.seen] == [f"{HOST}:{site.server_port}", "/"]
        assert [headers["Proxy-Authorization"] for _, headers in upstream.seen] == ["Basic bWU6cEBzcw==", None]
        assert not site.seen
        get("near.test")
        assert len(site.seen) == 1

        settings.RETINUE_PROXY_RESOLVES = True
        del upstream.seen[:], looked_up[:]
        get("far.test")
        assert not looked_up
        assert [path for path, _ in upstream.seen] == [f"far.test:{site.server_port}", "/"]
        for no_name in "127.1", "localhost":
            eventloop.run(http.client(trusted=False).get(f"http://{no_name}:{site.server_port}/"))
        assert looked_up == ["127.1", "localhost"]
        assert [path for path, _ in upstream.seen[2:]] == [f"{HOST}:{site.server_port}", "/"] * 2
