"""What the two device logins share. Their addresses come from the operator, so they are trusted."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

import httpx2
from authlib.integrations.httpx_client import AsyncOAuth2Client
from django.utils import timezone
from pydantic import AliasChoices, BaseModel, Field

from agents.providers.accounts import Secret
from retinue.core import eventloop, http
from retinue.core.database import release_connection

EXPIRED = "The code expired before it was entered."
REQUEST_SECONDS = 20
# A worker's claim on a step: longer than `run` can take, and what a killed worker delays the others by.
CLAIM = timedelta(seconds=3 * REQUEST_SECONDS)


class Refused(Exception):
    """The vendor's final no. The message is fit to show."""


class TryLater(Exception):
    """No clear answer, which must not cost the team its sign-in. The message is fit to show."""


class OAuthError(Exception):
    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        try:
            self.body = dict(response.json())
        except ValueError, TypeError:
            self.body = {}
        error = self.body.get("error")
        self.code = str((error.get("code") if isinstance(error, dict) else error) or "")[:60]
        super().__init__(self.code or f"HTTP {self.status}")

    @property
    def transient(self) -> bool:
        return self.status >= 500 or self.status in (408, 429)


class Started(BaseModel):
    device_code: str = Field(validation_alias=AliasChoices("device_code", "device_auth_id"), repr=False)
    user_code: str = Field(validation_alias=AliasChoices("user_code", "usercode"), max_length=40)
    verification_uri: str = Field(pattern=r"^https?://\S+$", max_length=500)
    interval: Annotated[int, Field(ge=0, le=900)] = 5
    expires_in: Annotated[int, Field(ge=0, le=3600)] = 900


@dataclass(frozen=True)
class Pending:
    slow_down: bool = False
    interval: int | None = None


def run[T](work: Coroutine[Any, Any, T]) -> T:
    """Raises only Refused and TryLater, neither chained to an error that could quote a token."""
    release_connection()
    try:
        return eventloop.run(asyncio.wait_for(work, 2 * REQUEST_SECONDS))
    except OAuthError as error:
        problem = TryLater(f"The sign-in service answered: {error}.")
    except (httpx2.HTTPError, TimeoutError) as error:
        problem = TryLater(f"The sign-in service cannot be reached ({type(error).__name__}).")
    except ValueError, KeyError, TypeError:
        problem = TryLater("The sign-in service gave an answer that Retinue does not understand.")
    raise problem


async def post(url: str, **body: Any) -> dict[str, Any]:
    response = await http.client(trusted=True).post(
        url, headers={"Accept": "application/json"}, timeout=REQUEST_SECONDS, **body
    )
    return dict(_checked(response).json())


async def request_tokens(url: str, *, client_id: str, **grant: Any) -> dict[str, Any]:
    async with AsyncOAuth2Client(client_id, token_endpoint_auth_method="none", timeout=REQUEST_SECONDS) as client:
        client.headers["User-Agent"] = http.USER_AGENT
        client.register_compliance_hook("access_token_response", _checked)
        return dict(await client.fetch_token(url, **grant))


def secret_from(tokens: dict[str, Any], *, refresh_token: str = "") -> Secret:
    """`refresh_token` is the old one, which stays if the answer has none."""
    lifetime = tokens.get("expires_in")
    return Secret(
        token=tokens["access_token"],
        refresh_token=tokens.get("refresh_token") or refresh_token,
        expires_at=None if lifetime is None else timezone.now() + timedelta(seconds=int(lifetime)),
    )


def _checked(response: httpx2.Response) -> httpx2.Response:
    # GitHub sends its errors with status 200.
    error = OAuthError(response)
    if not response.is_success or error.code:
        raise error
    return response
