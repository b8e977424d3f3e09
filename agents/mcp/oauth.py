"""The SDK's hosted OAuth client, with its state in the database so that any process can go on with it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from mcp.client.oauth import OAuthApp, RegisteredClient, ServerSettings, StoreKey, UserAuth

from agents.mcp.models import McpOAuthValue, McpServer
from agents.mcp.transport import Transport
from retinue.core.database import in_thread


def app_for(server: McpServer, transport: Transport, *, redirect_uri: str | None = None) -> OAuthApp:
    access = server.access
    client = None
    if access.issuer:
        secret = access.client_secret or None
        client = RegisteredClient(issuer=access.issuer, client_id=access.client_id, client_secret=secret)
    return OAuthApp(
        "Retinue",
        store=Store(server),
        redirect_uri=redirect_uri,
        server_settings={access.url: ServerSettings(client=client)},
        http_client_factory=transport.client,
    )


def auth_for(server: McpServer, transport: Transport, *, redirect_uri: str | None = None) -> UserAuth:
    return app_for(server, transport, redirect_uri=redirect_uri).auth(server.access.url, user_id=str(server.team_id))


class Store:
    """Implements the SDK's `OAuthStore` for one server."""

    def __init__(self, server: McpServer) -> None:
        self._server = server

    async def get(self, key: StoreKey, /) -> str | None:
        return await in_thread(self._get, str(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await in_thread(self._compare_and_set, str(key), expected, value, ttl)

    def _rows(self) -> QuerySet[McpOAuthValue]:
        return McpOAuthValue.objects.of(self._server.team_id).filter(server=self._server)

    def _get(self, key: str) -> str | None:
        row = self._rows().filter(key=key).exclude(expires_at__lte=timezone.now()).first()
        return row.unseal() if row else None

    @transaction.atomic
    def _compare_and_set(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        # The server's row is the lock, since a key that is absent has none.
        McpServer.objects.of(self._server.team_id).select_for_update(no_key=True).get(pk=self._server.pk)
        if self._get(key) != expected:
            return False
        now = timezone.now()
        (self._rows().filter(key=key) | self._rows().filter(expires_at__lte=now)).delete()
        if value is not None:
            row = McpOAuthValue(team_id=self._server.team_id, server=self._server, key=key)
            row.expires_at = None if ttl is None else now + timedelta(seconds=ttl)
            row.seal(value)
            row.save()
        return True
