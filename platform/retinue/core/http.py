"""The process's shared HTTP clients. Use them on `retinue.core.eventloop`, and never close them."""

import asyncio
import ssl
from collections.abc import Iterable
from contextlib import AsyncExitStack
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpcore2
import httpx2

from retinue.core.outbound import checked_addresses
from retinue.core.upstream import END_OF_HEAD, UNREACHABLE, Upstream, require_tunnel, resolves, upstream_for

USER_AGENT = "Retinue"

# Every running session may hold a stream open, so only idle connections are capped.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=30)
_TIMEOUT = httpx2.Timeout(30, connect=10)
_MAX_HEAD_BYTES = 1 << 16


@cache
def client(*, trusted: bool) -> httpx2.AsyncClient:
    """Return the client for an operator's addresses, or the guarded one, which raises PrivateAddress.

    Neither keeps cookies, and neither follows a redirect unless the request asks for it. Both use the operator's
    proxy: the guarded one asks it for a tunnel to the address that was checked.
    """
    return httpx2.AsyncClient(
        transport=None if trusted else _GuardedTransport(),
        trust_env=trusted,
        verify=tls(),
        limits=_LIMITS,
        timeout=_TIMEOUT,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        headers={"User-Agent": USER_AGENT},
    )


@cache
def tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self) -> None:
        # httpx2 has no argument for the network backend, so this builds the pool that its transport would.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls(),
            max_connections=_LIMITS.max_connections,
            max_keepalive_connections=_LIMITS.max_keepalive_connections,
            keepalive_expiry=_LIMITS.keepalive_expiry,
            network_backend=_GuardedNetwork(),
        )


class _GuardedNetwork(httpcore2.AsyncNetworkBackend):
    """Checks where sockets are opened, which covers redirects and leaves TLS to verify the original name."""

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            upstream = upstream_for(host, port)
            async with asyncio.timeout(timeout):
                *first, last = [host] if resolves(upstream, host) else await checked_addresses(host)
        except ConnectionError as error:
            raise httpcore2.ConnectError(str(error)) from None
        except OSError as error:
            raise httpcore2.ConnectError(f"Could not find {host}.") from error

        async def attempt(address: str) -> httpcore2.AsyncNetworkStream:
            if upstream:
                return await _tunnel(upstream, address, port, timeout)
            return await httpcore2.AnyIOBackend().connect_tcp(address, port, timeout, local_address, socket_options)

        for address in first:
            try:
                return await attempt(address)
            except httpcore2.ConnectError, httpcore2.ConnectTimeout:
                continue
        return await attempt(last)


async def _tunnel(upstream: Upstream, host: str, port: int, seconds: float | None) -> httpcore2.AsyncNetworkStream:
    try:
        async with asyncio.timeout(seconds), AsyncExitStack() as on_failure:
            stream = await httpcore2.AnyIOBackend().connect_tcp(upstream.host, upstream.port)
            on_failure.push_async_callback(stream.aclose)
            if upstream.secure:
                stream = await stream.start_tls(tls(), upstream.host)
            await stream.write(upstream.tunnel_request(host, port))
            head = b""
            while END_OF_HEAD not in head and len(head) < _MAX_HEAD_BYTES and (more := await stream.read(4096)):
                head += more
            require_tunnel(head)
            on_failure.pop_all()
            return stream
    except ConnectionError as error:
        raise httpcore2.ConnectError(str(error)) from None
    except httpcore2.NetworkError, OSError:
        raise httpcore2.ConnectError(UNREACHABLE) from None
