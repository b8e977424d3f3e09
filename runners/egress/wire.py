"""HTTP messages on a stream, and where a request to the proxy leads."""

import asyncio
from dataclasses import dataclass
from urllib.parse import urlsplit

import h11

from agents.rules.hosts import canonical
from retinue.core.upstream import authority

CHUNK = 1 << 16
MAX_HEAD_BYTES = 1 << 16
# Transfer-Encoding stays, since h11 frames the body by it.
_HOP_BY_HOP = {b"connection", b"keep-alive", b"proxy-authorization", b"proxy-connection", b"te", b"upgrade", b"host"}

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class BadRequest(Exception):
    pass


@dataclass(frozen=True)
class Target:
    host: str
    port: int
    path: str | None = None  # None for a tunnel

    @property
    def authority(self) -> str:
        return authority(self.host, self.port).removesuffix(":80" if self.path else "")


class Peer:
    def __init__(self, streams: Streams, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.reader, self.writer = streams
        self.http = h11.Connection(role, MAX_HEAD_BYTES)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(CHUNK))
        return event

    async def send(self, *events: h11.Event) -> None:
        await write(self.writer, b"".join(self.http.send(event) or b"" for event in events))


async def write(writer: asyncio.StreamWriter, data: bytes) -> None:
    # uvloop would raise RuntimeError.
    if writer.is_closing():
        raise ConnectionResetError
    writer.write(data)
    await writer.drain()


async def read_request(client: Peer) -> tuple[h11.Request, Target]:
    try:
        request = await client.receive()
        if not isinstance(request, h11.Request):
            raise ValueError
        return request, _target(request)
    except h11.RemoteProtocolError, ValueError:
        raise BadRequest("This is a proxy. It takes CONNECT host:port, or a request for an http:// URL.") from None


def _target(request: h11.Request) -> Target:
    is_tunnel = request.method == b"CONNECT"
    written = request.target.decode("ascii")
    url = urlsplit(f"//{written}" if is_tunnel else written)
    host = canonical(url.hostname or "")
    if is_tunnel and url.port and url.netloc == written and "@" not in written:
        return Target(host, url.port)
    names = dict(request.headers)
    # Two lengths for one body could be read differently by the next server.
    if is_tunnel or url.scheme != "http" or url.port == 0 or names.keys() >= {b"content-length", b"transfer-encoding"}:
        raise ValueError
    return Target(host, url.port or 80, (url.path or "/") + (f"?{url.query}" if "?" in written else ""))


def passed_on(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    """A message's headers for the next hop. Each connection carries one request, so each request is checked."""
    kept = [(name, value) for name, value in message.headers.raw_items() if name.lower() not in _HOP_BY_HOP]
    return [*kept, (b"Connection", b"close")]
