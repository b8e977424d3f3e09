"""Two-step sign-in, and single sign-on against an OpenID provider that is built on Authlib."""

import re

import pytest
from django.test import Client
from playwright.sync_api import expect

from agents.providers.keycheck import forget_unreadable
from retinue.core.encryption import reseal_all
from retinue.core.keys import master_keys, new_key
from teams.accounts import reset_create_by_command
from teams.models import AuditEntry
from teams.signing_in import authenticator_remove_by_command
from tests.fixtures.browser import assert_accessible
from tests.fixtures.server import ON_POSTGRESQL
from tests.fixtures.teams import PASSWORD
from tests.operations.dashboard import Dashboard, code_of
from tests.operations.test_erasing import tables_holding
from tests.servers.oidc import CLIENT_ID, CLIENT_SECRET, openid_provider

CODE_PAGE, SECURITY = "/accounts/login/code/", "/accounts/security/"


@pytest.fixture
def turned_on(client_as):
    """The owner has turned two-step sign-in on. Gives the app's secret and the recovery codes."""
    client, url = client_as("owner"), f"{SECURITY}two-step/"
    secret = re.search(r"<code>(\w+)</code>", client.get(url).text)[1]
    for wrong in ({"code": "12345", "password": PASSWORD}, {"code": code_of(secret), "password": "wrong"}):
        assert "errorlist" in client.post(url, wrong).text
    return secret, recovery_codes_in(client.post(url, {"code": code_of(secret), "password": PASSWORD}))


@pytest.fixture
def secret(turned_on):
    return turned_on[0]


def recovery_codes_in(response):
    return " ".join(re.findall(r"<code>([\d\n]+)</code>", response.text)).split()


def after_password():
    client = Client()
    client.post("/accounts/login/", {"login": "owner@example.com", "password": PASSWORD})
    return client


def is_in(client):
    return client.get(SECURITY).status_code == 200


def test_signing_in_needs_a_code_which_works_once(secret):
    client, code = after_password(), code_of(secret)
    assert not is_in(client)
    assert "Incorrect code" in client.post(CODE_PAGE, {"code": code_of(secret, steps_ahead=5)}).text

    client.post(CODE_PAGE, {"code": f" {code[:3]} {code[3:]}"})

    assert is_in(client)
    assert "Incorrect code" in after_password().post(CODE_PAGE, {"code": code}).text
    assert tables_holding(secret) == set()


def test_a_recovery_code_works_once_and_until_the_set_is_replaced(turned_on):
    (first, second, *others), client = turned_on[1], after_password()
    assert len(others) == 8

    assert "which leaves 9" in client.post(CODE_PAGE, {"code": first}, follow=True).text

    page = client.get(SECURITY).text
    assert "9 recovery codes left" in page
    assert second not in page
    assert tables_holding(second) == set()
    assert "Incorrect code" in after_password().post(CODE_PAGE, {"code": first}).text

    refused, new = (
        recovery_codes_in(client.post(SECURITY, {"action": "codes", "two-step-password": password}))
        for password in ("wrong", PASSWORD)
    )

    assert refused == []
    assert "Incorrect code" in after_password().post(CODE_PAGE, {"code": second}).text
    assert after_password().post(CODE_PAGE, {"code": new[0]}).status_code == 302
    assert AuditEntry.unscoped.filter(action="two_step.recovery_codes_replaced").count() == 1


def test_guessing_codes_is_paused(secret):
    client = after_password()
    for _ in range(5):
        client.post(CODE_PAGE, {"code": "wrong"})

    assert "Too many" in client.post(CODE_PAGE, {"code": code_of(secret)}).text


def test_a_reset_link_does_not_skip_the_code(secret, client):
    link = reset_create_by_command(email="owner@example.com")

    assert client.post(link, {"password": f"another {PASSWORD}"}).url == CODE_PAGE
    assert not is_in(client)


def test_the_secret_follows_a_rotation_and_a_lost_key_keeps_the_door_shut(turned_on, settings):
    secret, recovery_codes = turned_on
    newest = new_key()
    settings.RETINUE_MASTER_KEYS = [newest, *master_keys()]
    reseal_all()
    settings.RETINUE_MASTER_KEYS = [newest]
    for code in (code_of(secret), recovery_codes[0]):
        assert after_password().post(CODE_PAGE, {"code": code}).status_code == 302

    settings.RETINUE_MASTER_KEYS = [new_key()]
    forget_unreadable()
    assert "two-step-off" in after_password().post(CODE_PAGE, {"code": code_of(secret, steps_ahead=1)}).text

    authenticator_remove_by_command(email=" Owner@example.com")
    assert is_in(after_password())
    assert AuditEntry.unscoped.filter(action="two_step.turned_off", actor="Command line").exists()


def test_turning_it_off_takes_the_password(secret, client_as):
    for password, is_off in (("wrong", False), (PASSWORD, True)):
        client_as("owner").post(SECURITY, {"action": "two-step-off", "two-step-password": password})
        assert is_in(after_password()) == is_off


@pytest.mark.skipif(ON_POSTGRESQL, reason="the same on either database")
def test_single_sign_on(installation, new_page):
    # Each claims the owner's address, and none gets the owner's account by that.
    claims = {"email": "owner@example.com", "name": "From the provider"}
    people = {sub: claims | {"email_verified": sub != "unverified"} for sub in ("one", "two", "unverified")}
    with openid_provider(people) as issuer:
        installation.up(
            RETINUE_OIDC_ISSUER=issuer,
            RETINUE_OIDC_CLIENT_ID=CLIENT_ID,
            RETINUE_OIDC_CLIENT_SECRET=CLIENT_SECRET,
            RETINUE_OIDC_NAME="Acme ID",
        )

        def authorize(leaving, subject, dashboard):
            return dashboard.post(leaving.headers["Refresh"].removeprefix("0; url="), data={"sub": subject})

        def sign_in_as(subject, **fields):
            dashboard = Dashboard(installation.url)
            return dashboard, authorize(dashboard.submit("/accounts/oidc/", **fields), subject, dashboard)

        owner = Dashboard(installation.url)
        owner.set_up(installation.setup_link)
        for subject in ("unverified", "one"):
            assert "is not connected to an account" in sign_in_as(subject)[1].text

        assert "Refresh" not in owner.submit(SECURITY, action="identity", **{"identity-password": "wrong"}).headers
        leaving = owner.submit(SECURITY, action="identity", **{"identity-password": PASSWORD})
        assert "code_challenge=" in leaving.headers["Refresh"]
        # Finished in another browser, it connects nothing.
        assert "did not work" in authorize(leaving, "two", Dashboard(installation.url)).text
        assert "You can now sign in with Acme ID" in authorize(leaving, "one", owner).text
        assert sign_in_as("one", next="/operator/")[1].url.path == "/operator/"

        token = installation.output("team", "invite", "acme", "member@example.com").rpartition("/")[2]
        assert "already connected" in sign_in_as("one", invitation=token)[1].text
        member, welcome = sign_in_as("two", invitation=token)
        assert "Welcome to Acme" in welcome.text
        assert "How member@example.com signs in" in member.get("/accounts/password/change/").text
        assert "no longer works" in Dashboard(installation.url).submit("/accounts/oidc/", invitation=token).text

        # In a browser, whose content security policy has a say in leaving for the provider.
        owner.turn_two_step_on()
        page = new_page()
        page.goto(installation.url)
        page.get_by_role("button", name="Sign in with Acme ID").click()
        page.get_by_role("button", name="one").click()
        expect(page.get_by_role("heading", name="Enter your code")).to_be_visible()
        assert_accessible(page)

        Dashboard(installation.url).submit(
            installation.output("user", "reset", "member@example.com"), password=PASSWORD
        )
        assert "is not connected to an account" in sign_in_as("two")[1].text

    assert "did not work" in Dashboard(installation.url).submit("/accounts/oidc/").text
