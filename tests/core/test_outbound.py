"""Only loopback servers that these tests start are ever contacted."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.core import eventloop, http, outbound
from retinue.core.outbound import PrivateAddress, checked_addresses, is_allowed

PRIVATE = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1
    192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
    2001:db8::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1
"""
PUBLIC = "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::1.1.1.1"


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_refused(address):
    assert not is_allowed(ip_address(address))


@pytest.mark.parametrize("address", PUBLIC.split())
def test_a_public_address_is_allowed(address):
    assert is_allowed(ip_address(address))


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8"))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    wrapped = [f"::ffff:{address}", f"64:ff9b::{address}", (0x2002 << 112) | (int(address) << 80)]

    assert {is_allowed(IPv6Address(each)) for each in wrapped} == {is_allowed(address)}


def test_the_operator_can_allow_a_range(settings):
    settings.RETINUE_ALLOWED_NETWORKS = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]

    assert all(is_allowed(ip_address(each)) for each in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::1"))
    assert not is_allowed(ip_address("10.2.0.1"))


def resolve_to(monkeypatch, *answers):
    """Each look-up takes the next answer."""
    remaining = iter(answers)

    async def resolve(host):
        return [IPv4Address(address) for address in next(remaining)]

    monkeypatch.setattr(outbound, "_resolve", resolve)


def test_one_private_address_among_a_names_addresses_refuses_it(monkeypatch):
    resolve_to(monkeypatch, ["1.1.1.1", "10.0.0.1"])

    with pytest.raises(PrivateAddress, match="private address"):
        eventloop.run(checked_addresses("mixed.test"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers)
        target = self.path.partition("?to=")[2]
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.send_header("Set-Cookie", "who=first-team")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(address="127.0.0.1"):
        server = ThreadingHTTPServer((address, 0), Handler)
        server.seen, server.url = [], f"http://{address}:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def allow_first_loopback(settings):
    settings.RETINUE_ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]


def get(url, *, trusted=False, **options):
    return eventloop.run(http.client(trusted=trusted).get(url, **options))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"])
def test_no_spelling_of_loopback_is_contacted(serve, host):
    server = serve()

    with pytest.raises(PrivateAddress):
        get(f"http://{host}:{server.server_port}/")

    assert not server.seen
    assert get(server.url, trusted=True).status_code == 200


@pytest.mark.usefixtures("allow_first_loopback")
def test_each_redirect_is_checked(serve):
    allowed, private = serve(), serve("127.0.0.2")

    assert get(f"{allowed.url}?to={allowed.url}", follow_redirects=True).status_code == 200
    with pytest.raises(PrivateAddress):
        get(f"{allowed.url}?to={private.url}", follow_redirects=True)

    assert not private.seen


@pytest.mark.usefixtures("allow_first_loopback")
def test_the_connection_goes_to_the_address_that_was_checked(monkeypatch, serve):
    server = serve()
    resolve_to(monkeypatch, ["127.0.0.1"], ["127.0.0.2"])

    get(f"http://changing.test:{server.server_port}/")

    assert server.seen[0]["Host"] == f"changing.test:{server.server_port}"


def test_a_name_that_is_no_host_is_a_connection_error():
    with pytest.raises(httpx2.ConnectError):
        get(f"http://{'a' * 64}.test/")


@pytest.mark.usefixtures("allow_first_loopback")
@pytest.mark.parametrize("trusted", [True, False])
def test_no_cookie_is_kept(serve, trusted):
    server = serve()

    get(server.url, trusted=trusted)
    get(server.url, trusted=trusted)

    assert "Cookie" not in server.seen[1]
