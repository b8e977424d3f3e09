"""`retinue login`, and what its token may do."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client as Browser
from django.urls import reverse
from django.utils import timezone

from agents.providers.selection import default_model
from retinue.client.api import Client
from retinue.client.errors import Refused
from retinue.client.logins import Login
from retinue.client.stream import Follower
from runners.sessions.models import Session
from teams import devices
from teams.members import member_leave, member_set_role
from teams.models import DeviceCode, PersonalToken
from tests.fixtures.browser import assert_accessible
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import offer_tiers
from tests.fixtures.terminal import examples

API = "/api/v1/teams/acme"
GRANT = {"client_id": "retinue-cli", "grant_type": "urn:ietf:params:oauth:grant-type:device_code"}


def test_the_example_signs_in_works_and_signs_out(shell, worker, page_as, team):
    [example] = examples("docs/cli.md", "## Signing in")
    with_mode = example.replace("retinue logout", "stat -c %a .config/retinue/logins.json; retinue logout")
    process = shell.spawn("bash", "-ec", with_mode)
    page = page_as("member")

    page.goto(process.stdout.readline().split()[1])
    assert page.locator("dd.mono").inner_text() in process.stdout.readline()
    assert_accessible(page)
    page.get_by_role("button", name="Approve").click()

    assert process.stdout.read().splitlines()[:3] == ["Signed in to acme as member@example.com.", "Done.", "600"]
    assert process.wait() == 0
    session = Session.objects.of(team.pk).get()
    assert (session.started_by, session.private, session.model_choice["thinking"]) == (
        "member@example.com",
        True,
        "high",
    )
    assert not PersonalToken.objects.of(team.pk).exists()
    assert "rtn_" not in (shell.home / ".config/retinue/logins.json").read_text()


@pytest.fixture
def offer(team):
    return (
        Browser(SERVER_NAME="localhost")
        .post(reverse("oauth-device"), {"client_id": "retinue-cli", "name": "lap\x00top"})
        .json()
    )


def poll(offer):
    return (
        Browser(SERVER_NAME="localhost")
        .post(reverse("oauth-token"), GRANT | {"device_code": offer["device_code"]})
        .json()
    )


def decide(browser, offer, decision="approve"):
    typed = f" {offer['user_code'].lower().replace('-', ' ')} "
    return browser.post(reverse("device"), {"user_code": typed, "team": "acme", "decision": decision})


def test_a_code_gives_one_token_once_a_member_approves(offer, client_as):
    assert decide(client_as("outsider"), offer).status_code == 404
    client_as("member").get(offer["verification_uri_complete"] + "&decision=approve&team=acme")
    assert poll(offer)["error"] == "authorization_pending"
    decide(client_as("member"), offer)
    assert b"No login is waiting" in decide(client_as("owner"), offer).content
    assert poll(offer)["email"] == "member@example.com"
    assert poll(offer)["error"] == "invalid_grant"


def test_a_denied_or_old_code_gives_none(offer, client_as):
    decide(client_as("member"), offer, "deny")
    assert poll(offer)["error"] == "access_denied"
    DeviceCode.objects.update(expires_at=timezone.now() - timedelta(hours=1))
    assert poll(offer)["error"] == "expired_token"
    devices.devices_collect()
    assert not DeviceCode.objects.exists()


def test_codes_and_requests_are_rate_limited(offer, client_as, token_client, monkeypatch, settings):
    monkeypatch.setattr(devices, "CODES_PER_MINUTE", 0)
    settings.RETINUE_KEY_RATE = 0
    assert (
        Browser(SERVER_NAME="localhost").post(reverse("oauth-device"), {"client_id": "retinue-cli"}).status_code == 429
    )
    assert b"too many codes" in decide(client_as("member"), offer).content
    assert token_client("member").get(f"{API}/sessions").status_code == 429


@pytest.mark.parametrize("ending", ["revoked", "left", "password", "idle"])
def test_a_token_ends_and_its_stream_with_it(ending, web, model, token_client, client_as, actor_as, monkeypatch):
    monkeypatch.setattr("runners.sessions.follow.POLL_SECONDS", 0.1)
    member, actor = token_client("member"), actor_as("member")
    session_id = member.post(f"{API}/sessions", {}).json()["id"]
    member.post(f"{API}/sessions/{session_id}/cancel")

    def end():
        if ending == "revoked":
            client_as("admin").post(reverse("token-revoke", args=["acme", member.token.pk]))
        elif ending == "left":
            member_leave(actor=actor)
        elif ending == "password":
            actor.user.set_password("another long passphrase")
            actor.user.save()
        else:
            PersonalToken.objects.of(actor.team_id).update(last_used_at=timezone.now() - timedelta(days=91))
        connection.close()

    async def follow():
        async with Client(Login(url=web, team="acme", token=member.secret)) as client:
            async for event in Follower(client, session_id).events():
                if event.is_ending:
                    await asyncio.to_thread(end)

    with ThreadPoolExecutor() as pool, pytest.raises(Refused, match="This login has ended"):
        pool.submit(asyncio.run, follow()).result()


def test_a_token_has_its_persons_current_role(model, token_client, actor_as, client_as):
    member, owner = token_client("member"), token_client("owner")
    shared, hidden = (owner.post(f"{API}/sessions", {"private": each}).json()["id"] for each in (False, True))
    assert member.post(f"{API}/sessions/{shared}/cancel").status_code == 403
    assert member.get(f"{API}/sessions?mine=true").json()["results"] == []
    assert b"owner@example.com" not in client_as("member").get(reverse("tokens", args=["acme"])).content

    member_set_role(actor=actor_as("owner"), membership_id=member.token.membership_id, role="admin")

    assert member.post(f"{API}/sessions/{shared}/cancel").status_code == 202
    assert member.get(f"{API}/sessions/{hidden}").status_code == 404


def test_a_person_picks_a_model_and_a_key_cannot(model, token_client, api_client, actor_as, team):
    offer_tiers(actor_as("admin"))
    member = token_client("member")
    assert "openai-compatible/large" in member.get(f"{API}/models").json()["models"]
    assert member.post(f"{API}/sessions", {"model": " Large "}).json()["model"] == "openai-compatible/large"
    assert default_model(team).name == "scripted"
    for client, field, status in [(member, "model", 422), (member, "thinking", 400), (api_client(), "thinking", 400)]:
        refused = client.post(f"{API}/sessions", {field: "high" if client is not member else "larg"})
        assert (refused.status_code, refused.json()["errors"][0]["attr"]) == (status, field)
    assert Session.objects.of(team.pk).count() == 1


def test_both_composers_pick_a_model(worker, model, page_as, actor_as, web):
    offer_tiers(actor_as("admin"))
    page = page_as("member")
    page.goto(f"{web}/t/acme/sessions/")
    for box, name in (("Task", "small"), ("Message", "large")):
        page.get_by_label("Model", exact=True).select_option(label=f"openai-compatible/{name}")
        page.get_by_label(box, exact=True).fill("Hello")
        page.keyboard.press("Enter")
        eventually(lambda name=name: page.wait_for_timeout(20) or name in [each.model for each in model.requests])
    assert_accessible(page)
