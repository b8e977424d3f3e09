"""Connects to a host that has been admitted: directly, or through the operator's own proxy."""

import asyncio
from base64 import b64encode
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import h11
from django.conf import settings

from retinue.core import http
from runners.egress.wire import Peer, Streams, Target

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Upstream:
    host: str
    port: int
    secure: bool
    credentials: list[tuple[bytes, bytes]]

    async def open(self) -> Streams:
        try:
            return await asyncio.open_connection(self.host, self.port, ssl=http.tls() if self.secure else None)
        except OSError:
            # The error's own text would show the operator's address to the team.
            raise ConnectionError("The server's own proxy cannot be reached.") from None

    async def tunnel(self, target: Target) -> Streams:
        proxy = Peer(await self.open(), h11.CLIENT)
        try:
            headers = [(b"Host", target.authority.encode()), *self.credentials]
            await proxy.send(
                h11.Request(method="CONNECT", target=target.authority, headers=headers), h11.EndOfMessage()
            )
            # No further than the head: what follows it belongs to the tunnel.
            proxy.http.receive_data(await proxy.reader.readuntil(b"\r\n\r\n"))
            status = getattr(proxy.http.next_event(), "status_code", 0)
            if status // 100 != 2:
                raise ConnectionError(f"The server's own proxy answered {status}.")
        except BaseException:
            proxy.writer.close()
            raise
        return proxy.reader, proxy.writer


def upstream_for(target: Target) -> Upstream | None:
    url = _variable("http_proxy" if target.path else "https_proxy") or _variable("all_proxy")
    if not url or proxy_bypass_environment(target.authority, {"no": _variable("no_proxy")}):
        return None
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ConnectionError("The server's own proxy must have an http:// or https:// address.")
    secret = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
    credentials = [(b"Proxy-Authorization", b"Basic " + secret)] if parts.username else []
    secure = parts.scheme == "https"
    return Upstream(parts.hostname, parts.port or (443 if secure else 80), secure, credentials)


async def connect(target: Target, addresses: list[str], upstream: Upstream | None) -> Streams:
    async def attempt(address: str) -> Streams:
        async with asyncio.timeout(CONNECT_SECONDS):
            if upstream:
                return await upstream.tunnel(replace(target, host=address, path=None))
            return await asyncio.open_connection(address, target.port)

    for address in addresses[:-1]:
        try:
            return await attempt(address)
        except OSError:
            continue
    return await attempt(addresses[-1])


def _variable(name: str) -> str:
    environment: dict[str, str] = settings.RETINUE_ENVIRONMENT
    return (environment.get(name) or environment.get(name.upper(), "")).strip()
