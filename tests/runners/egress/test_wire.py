import asyncio

import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.rules.hosts import canonical
from retinue.core import eventloop
from runners.egress.wire import MAX_HEAD_BYTES, BadRequest, Peer, Target, read_request

NAMES = st.from_regex(r"[a-zA-Z][a-zA-Z0-9-]{0,12}(\.[a-zA-Z]{2,8}){0,3}\.?", fullmatch=True)
PORTS = st.integers(1, 65535)
PATHS = st.from_regex(r"(/[a-zA-Z0-9%._~@:;=-]{0,8}){1,3}(\?[a-z=&/@]{0,8})?", fullmatch=True)
PIECES = st.sampled_from([*"/:@[]#?%.\\ \t\r\n\0é", "http://", "a.test", "::1", "80", "0", "99999", "127.1", "*"])


def target_of(data, piece=1 << 20):
    class Reader:
        pieces = (data[start : start + piece] for start in range(0, len(data), piece))

        async def read(self, size):
            await asyncio.sleep(0)
            return next(self.pieces, b"")

    return eventloop.run(read_request(Peer((Reader(), None), h11.SERVER)))[1]


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: decoy.test", *headers, "", ""]).encode()


@given(NAMES, PORTS, PATHS, st.integers(1, 50))
def test_a_request_is_read_the_same_however_it_is_split(name, port, path, piece):
    host = name.lower().removesuffix(".")
    assert target_of(head(f"CONNECT {name}:{port}"), piece) == Target(host, port)
    assert target_of(head(f"GET http://decoy.test@{name}:{port}{path}"), piece) == Target(host, port, path)


@given(st.sampled_from(["CONNECT ", "GET ", "GET http://"]), st.lists(PIECES, max_size=7).map("".join), st.binary())
def test_anything_else_is_refused_or_names_one_clean_host(start, rest, noise):
    for data in (head(start + rest), noise, noise + head("CONNECT a.test:1")):
        try:
            target = target_of(data)
        except BadRequest:
            continue
        assert target.host == canonical(target.host)
        assert 0 < target.port < 65536
        assert target.path is None or target.path.startswith("/")


@pytest.mark.parametrize(
    "data",
    [
        head("GET /relative"),
        head("GET https://a.test/"),
        head("CONNECT a.test"),
        head("CONNECT a.test:443/path"),
        head("CONNECT b.test@a.test:443"),
        head("CONNECT [fe80::1%eth0]:443"),
        head("POST http://a.test/", "Content-Length: 1", "Transfer-Encoding: chunked"),
        head("GET http://a.test/", "Long: " + "x" * 2 * MAX_HEAD_BYTES),
    ],
    ids=lambda data: data[:24].decode(),
)
def test_unclear_requests_are_refused(data):
    with pytest.raises(BadRequest):
        target_of(data, 4096)
