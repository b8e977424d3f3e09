"""Signing in with a device code (RFC 8628), and out again."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2

from retinue.client.api import Client
from retinue.client.errors import ClientError, Refused, Unreachable
from retinue.client.http import http_client, json_of, not_retinue, reaching
from retinue.client.logins import Login, changing_saved

_ENDINGS = {
    "access_denied": "The login was denied in the dashboard.",
    "insecure_transport": "Signing in needs an https:// address, unless the server is on this machine.",
    "expired_token": "The code was not approved in time. Run `retinue login` again.",
}


async def sign_in(url: str, *, team: str, show: Callable[[str, str], object]) -> Login:
    """`show` gets the address to open and the code to compare. The login is saved, in place of any for that team."""
    async with http_client(f"{url}/api/v1/oauth") as http:

        async def post(path: str, wanted: str, **form: str) -> dict[str, Any]:
            with reaching(url):
                response = await http.post(path, data={"client_id": "retinue-cli", **form})
            reply = json_of(response)
            if not isinstance(reply, dict) or not (wanted in reply or "error" in reply):
                raise not_retinue(response)
            return reply

        offer = await post("/device", "device_code", name=socket.gethostname(), team=team)
        if "error" in offer:
            raise _refusal(offer)
        show(offer["verification_uri_complete"], offer["user_code"])
        grant = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": offer["device_code"]}
        interval = offer["interval"]
        while True:
            await asyncio.sleep(interval)
            reply = await post("/token", "access_token", **grant)
            if "error" not in reply:
                break
            if reply["error"] == "slow_down":
                interval += 5
            elif reply["error"] != "authorization_pending":
                raise _refusal(reply)

    login = Login(url=url, team=reply["team"], token=reply["access_token"], email=reply["email"])
    with changing_saved() as saved:
        replaced = [each for each in saved.logins if each.place == login.place]
        saved.logins = [login, *(each for each in saved.logins if each not in replaced)]
    for each in replaced:
        with suppress(Unreachable):
            await _revoke(each)
    return login


async def sign_out(login: Login) -> None:
    """The login stays saved until the server has revoked it, so that this can be tried again."""
    await _revoke(login)
    with changing_saved() as saved:
        saved.logins = [each for each in saved.logins if each != login]


async def _revoke(login: Login) -> None:
    async with Client(login) as client:
        try:
            await client.request("DELETE", "/token")
        except Refused as refusal:
            if refusal.status != httpx2.codes.UNAUTHORIZED:
                raise


def _refusal(reply: dict[str, Any]) -> ClientError:
    code = str(reply["error"])
    return ClientError(_ENDINGS.get(code) or f"The login failed: {reply.get('error_description') or code}")
