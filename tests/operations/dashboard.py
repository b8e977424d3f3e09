"""A person at the dashboard of a real server, without a browser."""

import base64
import re
import time

import httpx2
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.fixtures.teams import PASSWORD


def code_of(secret, *, steps_ahead=0):
    """What an authenticator app shows. Each code works once, so a second sign-in takes the next."""
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(int(time.time()) + 30 * steps_ahead).decode()


class Dashboard(httpx2.Client):
    def __init__(self, url, *, verify=False):
        super().__init__(base_url=url, headers={"Origin": url}, follow_redirects=True, timeout=30, verify=verify)

    def submit(self, url, **fields):
        if "csrftoken" not in self.cookies:
            self.get("/accounts/login/")
        return self.post(url, data={"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields}).raise_for_status()

    def set_up(self, link):
        return self.submit(link, name="Owner", email="owner@example.com", password=PASSWORD, team_name="Acme")

    def sign_in(self):
        return self.submit("/accounts/login/", login="owner@example.com", password=PASSWORD)

    def turn_two_step_on(self):
        secret = re.search(r"<code>(\w+)</code>", self.get("/accounts/security/two-step/").text)[1]
        done = self.submit("/accounts/security/two-step/", code=code_of(secret), password=PASSWORD)
        assert "Two-step sign-in is on." in done.text
        return secret
