"""Signing in and out. The test settings' password hash is a quick one, so its deliberate cost is left out."""

import re

from django.urls import reverse

from benchmarks.pages.visiting import Request, browser_of, cookie_of, cookies_in
from benchmarks.pages.writes.making import newcomer, sending, unique
from teams import devices
from teams.invitations import invitation_create
from teams.personal_tokens import token_create
from teams.signing_in import authenticator_add
from tests.fixtures.teams import PASSWORD
from tests.operations.dashboard import code_of

SECRET = "A" * 32
CLIENT = {"client_id": devices.CLIENT_ID}


def sign_in(visitor):
    return Request({"login": newcomer(visitor).email, "password": PASSWORD}, cookie="")


def sign_out(visitor):
    return Request(cookie=cookie_of(visitor.owner.user), stores=False)


def change_password(visitor):
    fields = {"oldpassword": PASSWORD, "password1": f"{PASSWORD}!", "password2": f"{PASSWORD}!"}
    return Request(fields, cookie=cookie_of(newcomer(visitor)))


def turn_two_step_on(visitor):
    browser = browser_of(newcomer(visitor))
    secret = re.search(r"<code>(\w+)</code>", browser.get(reverse("two-step-setup")).text)[1]
    return Request({"code": code_of(secret), "password": PASSWORD}, cookie=cookies_in(browser))


def turn_two_step_off(visitor):
    authenticator_add(user=(user := newcomer(visitor)), secret=SECRET)
    return Request({"action": "two-step-off", "two-step-password": PASSWORD}, cookie=cookie_of(user))


def give_code(visitor):
    authenticator_add(user=(user := newcomer(visitor)), secret=SECRET)
    browser = browser_of()
    browser.post(reverse("account_login"), {"login": user.email, "password": PASSWORD})
    return Request({"code": code_of(SECRET)}, cookie=cookies_in(browser))


def join(visitor):
    link = invitation_create(actor=visitor.owner, email=f"{unique('invited')}@example.com", role="member")
    return Request({"name": "Invited", "password": PASSWORD}, at={"token": link.rpartition("/")[2]}, cookie="")


def approve_device(visitor):
    return Request({"user_code": _offer()["user_code"], "decision": "approve", "team": visitor.owner.team.slug})


def fetch_token(visitor):
    offer, owner = _offer(), visitor.owner
    devices.device_approve(actor=owner, device=devices.device_find(user=owner.user, user_code=offer["user_code"]))
    return Request({**CLIENT, "grant_type": devices.DEVICE_CODE_GRANT_TYPE, "device_code": offer["device_code"]})


def _offer():
    return browser_of().post(reverse("oauth-device"), CLIENT).json()


def _token(visitor):
    return token_create(actor=visitor.owner, name="spare")


WRITES = {
    "POST account_login": sign_in,
    "POST account_logout": sign_out,
    "POST account_change_password": change_password,
    "POST two-step-setup": turn_two_step_on,
    "POST account-security": turn_two_step_off,
    "POST mfa_authenticate": give_code,
    "POST link": join,
    "POST oauth-device": sending(**CLIENT),
    "POST device": approve_device,
    "POST oauth-token": fetch_token,
    "POST token-revoke": lambda visitor: Request(at={"token_id": _token(visitor)[0].pk}),
    "DELETE api-token": lambda visitor: Request(token=_token(visitor)[1]),
}
