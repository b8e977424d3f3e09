"""The test suite's servers on loopback, in place of every service that Retinue talks to."""

import tempfile
import threading
from contextlib import ExitStack, contextmanager
from http.server import ThreadingHTTPServer
from ipaddress import ip_network
from types import SimpleNamespace

from django.conf import settings

from tests.fixtures.repositories import FILES, SHOP, TOKEN
from tests.fixtures.sessions import model_environment
from tests.servers.git_host import GitHost
from tests.servers.github_api import GitHubApi
from tests.servers.logins import ChatGptLogin
from tests.servers.mcp_server import mcp_server
from tests.servers.model import ScriptedModel
from tests.servers.web import Site, searxng


@contextmanager
def stand_ins():
    with ExitStack() as stack:
        model, login, mcp = map(stack.enter_context, (ScriptedModel(), ChatGptLogin(), mcp_server()))
        github = stack.enter_context(GitHost(stack.enter_context(tempfile.TemporaryDirectory())))
        github_api = stack.enter_context(GitHubApi(github))
        github.commit(SHOP, FILES)
        github.tokens[SHOP], github_api.logins[TOKEN] = TOKEN, "acme-bot"
        settings.RETINUE_ENVIRONMENT = model_environment(model) | login.environment
        settings.RETINUE_GITHUB_URL, settings.RETINUE_GITHUB_API_URL = github.url, github_api.url
        settings.RETINUE_ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
        yield SimpleNamespace(model=model, github=github, mcp=mcp, search_url=stack.enter_context(_search_engine()))


@contextmanager
def _search_engine():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.pages, server.seen = {"/search": searxng}, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
