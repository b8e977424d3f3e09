"""An MCP server on the official SDK, on a loopback port: open, behind a bearer token, or behind the SDK's OAuth."""

import asyncio
import io
import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server.auth import provider
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.shared.auth import OAuthToken
from PIL import Image as Pillow


class Authority:
    """Approves every sign-in at once. A refresh token works only once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refreshes = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        fields = params.model_dump(exclude={"state", "scopes"}) | {"scopes": [], "expires_at": time.time() + 60}
        self.codes[code] = provider.AuthorizationCode(code=code, client_id=client.client_id, **fields)
        return provider.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        del self.codes[authorization_code.code]
        return self._issue(client.client_id)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshes += 1
        return self._issue(client.client_id)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def accept(self, token, client_id="by-hand"):
        self.access[token] = provider.AccessToken(token=token, client_id=client_id, scopes=[])

    def _issue(self, client_id):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.accept(access, client_id)
        self.refresh[refresh] = provider.RefreshToken(token=refresh, client_id=client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


def _add_tools(server):
    @server.tool(name="createIssue")
    def create_issue(title: str) -> str:
        """Opens a ticket in the tracker."""
        server.issues.append(title)
        return f"Created #{len(server.issues)}: {title}"

    @server.tool(structured_output=False)
    def repeat(text: str, times: int = 1) -> str:
        """Says a text back."""
        return text * times

    @server.tool()
    def whoami(context: Context) -> str:
        """Gives the caller's credentials."""
        return context.request_context.request.headers.get("authorization", "")

    @server.tool()
    def chart() -> list[Image]:
        """Draws a large picture and a broken one."""
        Pillow.new("RGB", (2400, 10)).save(picture := io.BytesIO(), "PNG")
        return [Image(data=picture.getvalue(), format="png"), Image(data=picture.getvalue()[:40], format="png")]

    @server.tool()
    async def hang(title: str) -> str:
        """Opens a ticket, and never answers."""
        server.issues.append(title)
        await asyncio.sleep(60)
        return ""


@contextmanager
def mcp_server(*, protected=False, registration=True):
    """Yields the SDK's server, with `url`, `issues`, `authority` and `stop()`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        authority = Authority()
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=registration),
            revocation_options=RevocationOptions(enabled=True),
        )
        protection = {"auth": auth, "auth_server_provider": authority} if protected else {}
        server = MCPServer("tracker", log_level="WARNING", **protection)
        server.url, server.issues, server.authority = f"{origin}/mcp", [], authority
        _add_tools(server)
        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=0))
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()

        def stop():
            web.should_exit = True
            thread.join()

        server.stop = stop
        try:
            yield server
        finally:
            stop()
