"""A team's MCP servers, and which of their tools sessions may use."""

import re
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urldefrag

import httpx2
from django.db import transaction
from django.db.models import Count, Q, QuerySet

from agents.extensions.services import settings_save
from agents.mcp.models import NAME_LENGTH, Access, McpOAuthValue, McpServer, McpTool, SignIn
from agents.rules.hosts import canonical, is_address
from agents.rules.services import hosts_add
from retinue.core.errors import Conflict, Invalid, NotFound
from teams import audit
from teams.access import Actor, Permission, lock_as

MAX_SERVERS = 50
MAX_URL_LENGTH = 2000


def server_list(*, actor: Actor) -> QuerySet[McpServer]:
    actor.require(Permission.VIEW_AGENT)
    counts = {"tool_count": Count("tools"), "allowed_count": Count("tools", filter=Q(tools__allowed=True))}
    return McpServer.objects.of(actor.team_id).annotate(**counts).order_by("name")


def server_get(*, actor: Actor, server_id: str) -> McpServer:
    if server := server_list(actor=actor).filter(pk=server_id).first():
        return server
    raise NotFound


def server_to_change(actor: Actor, server_id: str) -> McpServer:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    return server_get(actor=actor, server_id=server_id)


def allowed_tools(team_id: int) -> QuerySet[McpTool]:
    return McpTool.objects.of(team_id).filter(allowed=True, server__enabled=True)


@transaction.atomic
def server_add(
    *, actor: Actor, name: str, url: str, sign_in: SignIn, token: str = "", list_host: bool = False
) -> McpServer:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    name = "-".join(name.lower().split())
    if not re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{NAME_LENGTH - 1}}}", name):
        raise Invalid(f"Use up to {NAME_LENGTH} letters from a to z, digits and hyphens.", attr="name")
    servers = McpServer.objects.of(actor.team_id)
    if servers.filter(name=name).exists():
        raise Conflict("name_taken", f"This team already has a server named {name}.", attr="name")
    if servers.count() >= MAX_SERVERS:
        raise Conflict("mcp_limit", f"This team has {MAX_SERVERS} servers. Remove one first.")
    if token.strip() and sign_in != SignIn.BEARER:
        raise Invalid("To use this token, choose Bearer token as the sign-in.", attr="token")
    url, host = _address(url, sign_in)
    server = McpServer(team_id=actor.team_id, name=name, host=host, sign_in=sign_in)
    server.seal(Access(url=url, token=_token(token) if sign_in == SignIn.BEARER else "").model_dump_json())
    server.save()
    audit.record(actor=actor, action="mcp.added", target=name, details={"host": host, "sign_in": sign_in})
    if list_host:
        hosts_add(actor=actor, hosts=host)
    return server


@transaction.atomic
def credentials_set(
    *, actor: Actor, server_id: str, token: str = "", client_id: str = "", client_secret: str = ""
) -> None:
    """Replace the bearer token or the OAuth client. The address never changes, so neither can be sent elsewhere."""
    server = server_to_change(actor, server_id)
    token = _token(token) if server.sign_in == SignIn.BEARER else ""
    if client_secret and not client_id:
        raise Invalid("A secret needs its client id.", attr="client_id")
    access = Access(url=server.access.url, token=token, client_id=client_id, client_secret=client_secret)
    server.seal(access.model_dump_json())
    server.save(update_fields=["sealed"])
    McpOAuthValue.objects.of(actor.team_id).filter(server=server).delete()
    audit.record(actor=actor, action="mcp.credentials_changed", target=server.name)


@transaction.atomic
def server_switch(*, actor: Actor, server_id: str, enabled: bool) -> None:
    server = server_to_change(actor, server_id)
    server.enabled = enabled
    server.save(update_fields=["enabled"])
    audit.record(actor=actor, action="mcp.resumed" if enabled else "mcp.paused", target=server.name)
    note_availability(actor)


@transaction.atomic
def tools_allow(*, actor: Actor, server_id: str, allowed: Collection[int], among: Collection[int]) -> None:
    """Of the tools in `among`, allow exactly those in `allowed`."""
    server = server_to_change(actor, server_id)
    among, allowed = set(among), set(allowed)
    tools = server.tools.only("name", "allowed", "server")
    changed = [tool for tool in tools if tool.pk in among and tool.allowed != (tool.pk in allowed)]
    for tool in changed:
        tool.allowed = not tool.allowed
    if changed:
        McpTool.objects.of(actor.team_id).bulk_update(changed, ["allowed"], batch_size=200)
        details = {
            "allowed": sorted(tool.name for tool in changed if tool.allowed),
            "disallowed": sorted(tool.name for tool in changed if not tool.allowed),
        }
        audit.record(actor=actor, action="mcp.tools_changed", target=server.name, details=details)


def note_availability(actor: Actor) -> None:
    """Keep the answer in the extension's settings, where a starting session finds it without a query."""
    active = McpServer.objects.of(actor.team_id).filter(enabled=True, listed_at__isnull=False).exists()
    settings_save(actor=actor, name="mcp", values={"has_active_server": active})


def _address(typed: str, sign_in: SignIn) -> tuple[str, str]:
    typed = typed.strip().strip("\"'<>")
    try:
        url = httpx2.URL(urldefrag(typed if "://" in typed else f"https://{typed}").url)
        host = canonical(url.host)
        if url.scheme not in ("http", "https") or len(typed) > MAX_URL_LENGTH or (url.port or 0) > 65535:
            raise ValueError
    except ValueError, httpx2.InvalidURL:
        raise Invalid("Give an address such as https://example.com/mcp. Commands are not run.", attr="url") from None
    if url.userinfo:
        raise Invalid("Leave the name and password out of the address.", attr="url")
    is_local = host == "localhost" or (is_address(host) and ip_address(host).is_loopback)
    if url.scheme == "http" and sign_in != SignIn.NONE and not is_local:
        raise Invalid("Use https, or the token would travel unencrypted.", attr="url")
    return str(url), host


def _token(typed: str) -> str:
    token = re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", typed.strip().strip("\"'"))
    if not re.fullmatch(r"[!-~]{1,16000}", token):
        raise Invalid("Paste the token alone: one word, with no spaces or accents.", attr="token")
    return token
