"""Connects to a server, and turns whatever goes wrong with a request into one line."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import httpx2

from retinue.client.errors import ClientError, Refused, Unreachable

# Reading waits long, because importing skills or publishing does its work inside the request.
_TIMEOUT = httpx2.Timeout(300, connect=10)


def http_client(base_url: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(base_url=base_url, timeout=_TIMEOUT, verify=_trust(httpx2.URL(base_url).scheme))


@cache
def _trust(scheme: str) -> ssl.SSLContext:
    """The system's certificates are slow to read. Plain HTTP needs none, and gets a context that trusts nobody."""
    return httpx2.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def reaching(url: str) -> Iterator[None]:
    try:
        yield
    except httpx2.RequestError as error:
        reason = str(error).rstrip(".") or "the connection timed out or was closed"
        raise Unreachable(f"Cannot reach {url}: {reason}. Check the address, and that Retinue is running.") from None


def json_of(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise not_retinue(response) from None


def not_retinue(response: httpx2.Response) -> ClientError:
    answered = f"{response.url.scheme}://{response.url.netloc.decode()} answered {response.status_code}"
    if response.is_server_error:
        return Unreachable(f"{answered}. Try again, or ask its operator.")
    if response.has_redirect_location:
        return ClientError(f"{answered} and points to {response.headers['Location']}. Use that server's address.")
    return ClientError(f"{answered}, and not as Retinue's API does. Check the address.")


def refusal_of(response: httpx2.Response, *, team: str) -> ClientError:
    try:
        errors = response.json()["errors"]
        code = errors[0]["code"]
        text = " ".join(f"{each['attr']}: {each['detail']}" if each["attr"] else each["detail"] for each in errors)
    except ValueError, LookupError, TypeError:
        return not_retinue(response)
    if response.status_code == 500:
        return not_retinue(response)
    if code == "not_found":
        # The server tells neither apart from the other, on purpose.
        text = f"Not found in the team {team}. Check the id, and that your key or login is that team's."
    return Refused(text, status=response.status_code, code=code)
