import re
from html import unescape

import httpx2
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from agents.models import McpOAuthValue
from teams.scrubbing import scrubbed
from tests.fixtures.mcp import add, allow_all, page_of, remote, results, stored
from tests.servers.mcp_server import mcp_server
from tests.servers.model import held

pytestmark = pytest.mark.usefixtures("web")


def approve(page):
    """Follow the page's link as a browser would, and return where the authorization server sends it."""
    return httpx2.get(page.context["url"], verify=False, trust_env=False).headers["Location"]


def test_sign_in_use_refresh_expiry_and_removal(api, worker, model, mcp_admin, team):
    with mcp_server(protected=True) as server:
        authority = server.authority
        callback = approve(add(mcp_admin, server.url, sign_in="oauth"))
        assert "Connected to tracker" in mcp_admin.get(callback, follow=True).text
        allow_all(mcp_admin)
        [token] = authority.access
        assert not any(token in row.sealed for row in McpOAuthValue.objects.of(team.pk))
        assert scrubbed(f"{token} at {server.url}", team_id=team.pk) == f"[secret] at {server.url}"

        authority.access.clear()
        together = held(remote("createIssue", title="Refreshed"))
        model.script("File", together)
        sessions = [api.start("File") for _ in range(3)]
        together.wait_arrived(3)
        together.release()
        for session in sessions:
            api.wait(session)
        assert (server.issues, authority.refreshes) == (["Refreshed"] * 3, 1)

        authority.access.clear()
        authority.refresh.clear()
        [ended] = results(api, model, remote("createIssue", title="Never"))
        assert "An admin must sign in to tracker" in ended["text"]

        mcp_admin.get(approve(mcp_admin.post(page_of(), {"action": "sign-in"})))
        assert (stored().problem, len(authority.refresh)) == ("", 1)
        mcp_admin.post(f"{page_of()}remove/")
        assert (authority.refresh, McpOAuthValue.objects.of(team.pk).count()) == ({}, 0)


def test_only_the_browser_that_began_can_finish_and_a_denial_is_shown(mcp_admin, client_as):
    with mcp_server(protected=True) as server:
        callback = approve(add(mcp_admin, server.url, sign_in="oauth"))

        elsewhere = client_as("owner").get(callback, follow=True)
        denied = mcp_admin.get(re.sub(r"code=\w+", "error=access_denied", callback), follow=True)

    assert "different browser session" in elsewhere.text
    assert "Signing in to tracker failed" in denied.text
    assert (stored().is_active, server.authority.access) == (False, {})


def test_a_service_without_registration_takes_the_teams_own_app(mcp_admin):
    with mcp_server(protected=True, registration=False) as server:
        told = unescape(add(mcp_admin, server.url, sign_in="oauth").text)
        app = {"client_id": "ours", "client_secret": "our-client-secret"}
        server.authority.clients["ours"] = OAuthClientInformationFull(
            redirect_uris=[re.search(r"redirect address (\S+),", told)[1]],
            token_endpoint_auth_method="client_secret_post",
            **app,
        )

        callback = approve(mcp_admin.post(page_of(), {"action": "credentials", **app}))

        assert "Connected to tracker" in mcp_admin.get(callback, follow=True).text
