"""Connects to a host that has been admitted: directly, or through the operator's own proxy."""

import asyncio

from retinue.core import http
from retinue.core.upstream import END_OF_HEAD, UNREACHABLE, Upstream, require_tunnel
from runners.egress.wire import Streams, write

CONNECT_SECONDS = 10


async def open_upstream(upstream: Upstream) -> Streams:
    try:
        return await asyncio.open_connection(upstream.host, upstream.port, ssl=http.tls() if upstream.secure else None)
    except OSError:
        raise ConnectionError(UNREACHABLE) from None


async def connect(addresses: list[str], port: int, upstream: Upstream | None) -> Streams:
    async def attempt(address: str) -> Streams:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await (_tunnel(upstream, address, port) if upstream else asyncio.open_connection(address, port))

    for address in addresses[:-1]:
        try:
            return await attempt(address)
        except OSError:
            continue
    return await attempt(addresses[-1])


async def _tunnel(upstream: Upstream, host: str, port: int) -> Streams:
    reader, writer = await open_upstream(upstream)
    try:
        await write(writer, upstream.tunnel_request(host, port))
        # No further than the head: what follows it belongs to the tunnel.
        require_tunnel(await reader.readuntil(END_OF_HEAD))
    except BaseException:
        writer.close()
        raise
    return reader, writer
