"""Talks to MCP servers. The SDK is slow to import, so import this module where it is used.

Each function blocks, and raises a Refusal whose text suits people and models alike.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, PreRegistrationRequiredError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, Implementation, Tool

from agents.mcp import oauth
from agents.mcp.models import McpServer, SignIn
from agents.mcp.transport import Transport
from retinue.core import eventloop
from retinue.core.database import release_connection
from retinue.core.encryption import Unreadable
from retinue.core.errors import Refusal, UpstreamFailure
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable

logger = logging.getLogger(__name__)


CONNECT_SECONDS = 30
CALL_SECONDS = 300
HANG_UP_SECONDS = 5
MAX_TOOLS = 2000
OUTCOME_UNKNOWN = "The call may have taken effect, so check before you repeat it."


class ServerSaid(UpstreamFailure):
    """The server answered with an error. `detail` is its own text, and so untrusted."""


def tools_of(server: McpServer, transport: Transport) -> list[Tool]:
    async def fetch() -> list[Tool]:
        tools: list[Tool] = []
        cursor = None
        async with _connection(server, transport) as client:
            while True:
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if len(tools) > MAX_TOOLS:
                    raise UpstreamFailure("mcp_too_many", f"The server has over {MAX_TOOLS:,} tools.")
                if not (cursor := page.next_cursor):
                    return tools

    return _run(fetch, server, transport)


def call(
    server: McpServer, transport: Transport, name: str, arguments: dict[str, Any], interrupt: Interrupt
) -> CallToolResult:
    """Connect, call once and hang up."""
    results: list[CallToolResult] = []
    sent = False

    async def send() -> None:
        nonlocal sent
        async with asyncio.timeout(CONNECT_SECONDS) as deadline, _connection(server, transport) as client:
            deadline.reschedule(None)
            sent = True
            results.append(await client.call_tool(name, arguments))
            deadline.reschedule(asyncio.get_running_loop().time() + HANG_UP_SECONDS)

    try:
        _run(send, server, transport, seconds=CALL_SECONDS, interrupt=interrupt)
    except Refusal as refusal:
        if results:  # only hanging up failed
            return results[0]
        if isinstance(refusal, ServerSaid):
            raise
        detail = f"{refusal.detail} {OUTCOME_UNKNOWN if sent else 'The call was not made.'}"
        raise UpstreamFailure(refusal.code, detail) from None
    return results[0]


def issuer_of(server: McpServer, transport: Transport) -> str:
    return _run(lambda: oauth.auth_for(server, transport).discover(), server, transport).authorization_server.issuer


def sign_in_url(server: McpServer, transport: Transport, *, redirect_uri: str, browser: str) -> str:
    def start() -> Awaitable[Any]:
        return oauth.auth_for(server, transport, redirect_uri=redirect_uri).start_authorization(session_id=browser)

    return str(_run(start, server, transport).url)


def sign_in_finish(server: McpServer, transport: Transport, *, redirect_uri: str, url: str, browser: str) -> None:
    def finish() -> Awaitable[Any]:
        app = oauth.app_for(server, transport, redirect_uri=redirect_uri)
        return app.finish_authorization(url, user_id=str(server.team_id), session_id=browser)

    _run(finish, server, transport)


def sign_out(server: McpServer, transport: Transport) -> None:
    """Ask the authorization server to revoke the tokens. One that is down must not keep a server from being removed."""
    with suppress(Refusal):
        _run(lambda: oauth.auth_for(server, transport).delete_tokens(), server, transport, seconds=HANG_UP_SECONDS)


def _connection(server: McpServer, transport: Transport) -> Client:
    access = server.access
    http_client = transport.client(oauth.auth_for(server, transport) if server.sign_in == SignIn.OAUTH else None)
    if server.sign_in == SignIn.BEARER:
        http_client.headers["Authorization"] = f"Bearer {access.token}"
    return Client(
        streamable_http_client(access.url, http_client=http_client, max_sse_event_size=None),  # the transport bounds it
        client_info=Implementation(name="Retinue", version="1"),
        validate_tool_results=False,  # that would list every tool before each call
        cache=None,
    )


def _run[T](
    work: Callable[[], Awaitable[T]],
    server: McpServer,
    transport: Transport,
    *,
    seconds: float = CONNECT_SECONDS,
    interrupt: Interrupt | None = None,
) -> T:
    async def bounded() -> T:
        try:
            async with asyncio.timeout(seconds):
                return await work()
        except Exception as error:  # a remote server can make the SDK raise nearly anything
            raise transport.refusal or _explained(error, server, transport) from None

    release_connection()
    return eventloop.run(bounded(), interrupt=interrupt)


def _explained(error: BaseException, server: McpServer, transport: Transport) -> Refusal:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    said = storable(transport.without_tokens(str(error))[:2000])
    match error:
        case Refusal():
            return error
        case Unreadable():
            detail = f"No master key fits what is stored for {server.name}. An admin must add it again."
        case TimeoutError() | httpx2.TimeoutException():
            detail = f"{server.host} did not answer in time."
        case httpx2.ConnectError():
            detail = f"Could not connect to {server.host}: {said.rstrip('.')}."
        case httpx2.RequestError():
            detail = f"The connection to {server.host} broke."
        case PreRegistrationRequiredError():
            detail = (
                f"Register an OAuth app at {error.issuer} with the redirect address {error.redirect_uri}, "
                "then save its client id and secret here."
            )
        case AuthorizationRequiredError():
            detail = f"An admin must sign in to {server.name}, under Settings, MCP servers."
        case OAuthError():
            detail = f"Signing in to {server.name} failed: {said.rstrip('.')}."
        case _ if transport.status in (401, 403):
            detail = f"{server.host} refused access (HTTP {transport.status}). An admin can check how it signs in."
        case _ if transport.status in (404, 405):
            detail = f"No MCP server answers at this address (HTTP {transport.status}). It usually ends in /mcp."
        case _ if transport.status == 429 or transport.status >= 500:
            detail = f"{server.host} is not available now (HTTP {transport.status})."
        case MCPError() if error.code == CONNECTION_CLOSED:
            detail = f"The connection to {server.host} broke."
        case MCPError():
            return ServerSaid("mcp_error", f"{server.name} answered: {said}")
        case _:
            logger.warning("The MCP server %s caused a %s.", server.pk, type(error).__name__)
            detail = f"{server.host} sent a reply that is not valid MCP."
    return UpstreamFailure("mcp_failed", detail)
