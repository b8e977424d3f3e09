"""What an admin does that reaches a server: testing it, signing in to it and leaving it."""

import json
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from agents.mcp.models import McpServer, McpTool, SignIn
from agents.mcp.services import note_availability, server_get, server_to_change
from agents.mcp.transport import Transport
from agents.rules.admitting import admit_for_admin
from retinue.core.errors import Invalid, Refusal
from retinue.core.text import storable
from teams import audit
from teams.access import Actor

if TYPE_CHECKING:
    from mcp.types import Tool

MAX_TOOL_NAME = 200
MAX_DESCRIPTION = 10_000
MAX_SCHEMA = 50_000


def server_test(*, actor: Actor, server_id: str) -> McpServer:
    """Connect, and store the server's tools or else its `problem`. A tool that is new starts as not allowed."""
    from agents.mcp import client

    server, transport = _reach(actor, server_id)
    try:
        listed, problem = client.tools_of(server, transport), ""
    except Refusal as refusal:
        listed, problem = [], refusal.detail
    with transaction.atomic():
        server = server_to_change(actor, server_id)
        server.problem = problem
        if not problem:
            server.listed_at = timezone.now()
            _store_tools(server, listed)
        server.save(update_fields=["problem", "listed_at"])
        note_availability(actor)
    return server


def sign_in_start(*, actor: Actor, server_id: str, redirect_uri: str, browser: str) -> str:
    """Return where the admin signs in. Only the same `browser` session can finish."""
    from agents.mcp import client

    server, transport = _reach(actor, server_id)
    if server.sign_in != SignIn.OAUTH:
        raise Invalid("This server does not use OAuth.")
    access, before = server.access, server.sealed
    if access.client_id and not access.issuer:
        server.seal(access.model_copy(update={"issuer": client.issuer_of(server, transport)}).model_dump_json())
        McpServer.objects.of(actor.team_id).filter(pk=server.pk, sealed=before).update(sealed=server.sealed)
    return client.sign_in_url(server, transport, redirect_uri=redirect_uri, browser=browser)


def sign_in_finish(*, actor: Actor, server_id: str, redirect_uri: str, url: str, browser: str) -> None:
    from agents.mcp import client

    server, transport = _reach(actor, server_id)
    client.sign_in_finish(server, transport, redirect_uri=redirect_uri, url=url, browser=browser)
    audit.record(actor=actor, action="mcp.signed_in", target=server.name)


def server_remove(*, actor: Actor, server_id: str) -> None:
    server, transport = _reach(actor, server_id)
    if server.sign_in == SignIn.OAUTH:
        from agents.mcp import client

        client.sign_out(server, transport)
    with transaction.atomic():
        server_to_change(actor, server_id).delete()
        audit.record(actor=actor, action="mcp.removed", target=server.name)
        note_availability(actor)


def _reach(actor: Actor, server_id: str) -> tuple[McpServer, Transport]:
    admit = admit_for_admin(actor)
    return server_get(actor=actor, server_id=server_id), Transport(admit)


def _store_tools(server: McpServer, listed: list[Tool]) -> None:
    rows = {
        storable(tool.name): McpTool(
            team_id=server.team_id,
            server=server,
            name=storable(tool.name),
            description=storable((tool.description or tool.title or "").strip()[:MAX_DESCRIPTION]),
            schema=storable(json.dumps(tool.input_schema, ensure_ascii=False, separators=(",", ":"))[:MAX_SCHEMA]),
        )
        for tool in listed
        if len(tool.name) <= MAX_TOOL_NAME
    }
    tools = McpTool.objects.of(server.team_id)
    tools.filter(server=server).exclude(name__in=rows).delete()
    tools.bulk_create(
        rows.values(), update_conflicts=True, unique_fields=["server", "name"], update_fields=["description", "schema"]
    )
