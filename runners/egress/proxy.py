"""The egress proxy: serves one connection from a sandbox, on the shared loop."""

import asyncio
from collections.abc import Coroutine
from contextlib import closing, suppress
from http import HTTPStatus
from typing import Any

import h11
from django.conf import settings

from retinue.core.upstream import resolves, upstream_for
from runners.egress.gate import Gate, HostRefused
from runners.egress.upstream import CONNECT_SECONDS, connect, open_upstream
from runners.egress.wire import CHUNK, BadRequest, Peer, Streams, Target, passed_on, read_request, write

HEAD_SECONDS = 30
# How long a connection may outlast the rule that allowed it.
RECHECK_SECONDS = 5
# How long a server may go on once its client has stopped sending, so that hung ones do not use up the connections.
LINGER_SECONDS = 60
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError)


async def serve(gate: Gate, streams: Streams, any_public: bool) -> None:
    client = Peer(streams, h11.SERVER)
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            request, target = await read_request(client)
        await _carry(gate, client, request, target, any_public)
    except BadRequest as error:
        await _refuse(client, HTTPStatus.BAD_REQUEST, str(error))
    except HostRefused as refusal:
        await _refuse(client, HTTPStatus.FORBIDDEN, refusal.detail)
    except _BROKEN as error:
        await _refuse(client, HTTPStatus.BAD_GATEWAY, f"The host could not be reached. {error}")


async def _carry(gate: Gate, client: Peer, request: h11.Request, target: Target, any_public: bool) -> None:
    upstream = upstream_for(target.host, target.port, plain=bool(target.path))
    by_name = resolves(upstream, target.host)
    addresses = await gate.admit(target.host, any_public=any_public, resolve=not by_name)
    if upstream and settings.RETINUE_PROXY_RESOLVES and target.path:
        async with asyncio.timeout(CONNECT_SECONDS):
            streams = await open_upstream(upstream)
        path, credentials = f"http://{target.authority}{target.path}", upstream.credentials
    else:
        streams = await connect(addresses, target.port, upstream)
        path, credentials = target.path or "", []
    with closing(streams[1]):
        if path:
            # The client's own Host header could name another site at the same address.
            headers = [(b"Host", target.authority.encode()), *passed_on(request), *credentials]
            onward = h11.Request(method=request.method, target=path, headers=headers)
            work = _exchange(client, Peer(streams, h11.CLIENT), onward)
        else:
            work = _tunnel(client, streams)
        await (work if any_public else _alongside(work, _while_allowed(gate, target.host)))


async def _while_allowed(gate: Gate, host: str) -> None:
    while True:
        await asyncio.sleep(RECHECK_SECONDS)
        await gate.check_rules(host)


async def _alongside(main: Coroutine[Any, Any, None], side: Coroutine[Any, Any, None]) -> None:
    """Run both until `main` ends or either fails."""
    first, second = asyncio.create_task(main), asyncio.create_task(side)
    try:
        await asyncio.wait([first, second], return_when=asyncio.FIRST_COMPLETED)
        if not first.done():
            second.result()
        await first
    finally:
        first.cancel()
        second.cancel()
        await asyncio.gather(first, second, return_exceptions=True)


async def _tunnel(client: Peer, server: Streams) -> None:
    await client.send(h11.Response(status_code=200, reason="Connected", headers=[]))
    await write(server[1], client.http.trailing_data[0])
    await _alongside(_copy(server[0], client.writer), _then_linger(_copy(client.reader, server[1]), client))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(CHUNK):
        await write(sink, data)
    if sink.can_write_eof() and not sink.is_closing():
        sink.write_eof()


async def _exchange(client: Peer, server: Peer, request: h11.Request) -> None:
    await server.send(request)
    await _alongside(_relay_response(server, client), _then_linger(_relay_body(client, server), client))


async def _then_linger(upload: Coroutine[Any, Any, None], client: Peer) -> None:
    # A server may answer and hang up before it has read all, and its answer still counts.
    with suppress(ConnectionError):
        await upload
    while await client.reader.read(CHUNK):
        pass
    await asyncio.sleep(LINGER_SECONDS)
    raise TimeoutError


async def _relay_response(server: Peer, client: Peer) -> None:
    while isinstance(response := await server.receive(), h11.InformationalResponse):
        await client.send(h11.InformationalResponse(status_code=response.status_code, headers=[]))
    if not isinstance(response, h11.Response):
        raise ConnectionError("It hung up without an answer.")
    await client.send(
        h11.Response(status_code=response.status_code, reason=response.reason, headers=passed_on(response))
    )
    await _relay_body(server, client)


async def _relay_body(source: Peer, sink: Peer) -> None:
    while isinstance(event := await source.receive(), h11.Data):
        await sink.send(event)
    await sink.send(h11.EndOfMessage())


async def _refuse(client: Peer, status: HTTPStatus, reason: str) -> None:
    """Say why, unless a response has begun. The status line says it too, since few programs show the body."""
    line = " ".join(f"Retinue: {reason}".split()).encode("ascii", "replace")
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(line) + 1)), ("Connection", "close")]
    with suppress(*_BROKEN):
        await client.send(h11.Response(status_code=status, reason=line, headers=headers))
        await client.send(h11.Data(line + b"\n"), h11.EndOfMessage())
