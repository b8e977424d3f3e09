"""One GET: past the team's rules at every hop, bounded, and tried again where that may help."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

import httpx2

from agents.rules.admitting import Admit
from agents.rules.hosts import canonical
from retinue.core import http
from retinue.core.errors import Invalid, Refusal

MAX_BYTES = 50 << 20
MAX_REDIRECTS = 10
MAX_SECONDS = 120
PAUSES = (1.0, 3.0)  # before each further try
LONGEST_PAUSE = 15
_TRANSIENT = {408, 429, 500, 502, 503, 504}


class FetchFailed(Refusal):
    def __init__(self, detail: str, *, answered: int = 0, again_in: float | None = None) -> None:
        super().__init__("fetch_failed", detail)
        self.answered = answered  # the HTTP status, if there was one
        self.again_in = again_in  # None where another try would not help


@dataclass(frozen=True)
class Fetched:
    url: str  # after redirects
    media_type: str
    charset: str | None
    content: bytes


def web_url(typed: str) -> httpx2.URL:
    typed = typed.strip()
    has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d)", typed)
    try:
        url = httpx2.URL(typed if has_scheme else f"https://{typed}")
        canonical(url.raw_host.decode())
        if url.scheme not in ("http", "https") or not 0 <= (url.port or 0) < 1 << 16:
            raise ValueError
    except httpx2.InvalidURL, ValueError:
        raise Invalid("Give an http or https address, such as https://example.com.") from None
    if url.userinfo:
        raise Invalid("The address cannot hold a user name or a password.")
    return url.copy_with(fragment=None)


async def fetch(admit: Admit, url: httpx2.URL, *, headers: Mapping[str, str], max_bytes: int = MAX_BYTES) -> Fetched:
    """Raises a Refusal whose text suits the model."""
    try:
        async with asyncio.timeout(MAX_SECONDS):
            for pause in PAUSES:
                try:
                    return await _follow(admit, url, headers, max_bytes)
                except FetchFailed as failure:
                    if failure.again_in is None or failure.again_in > LONGEST_PAUSE:
                        raise
                    await asyncio.sleep(max(pause, failure.again_in))
            return await _follow(admit, url, headers, max_bytes)
    except TimeoutError:
        raise FetchFailed(f"{url.host} did not finish answering within {MAX_SECONDS} seconds.") from None


async def _follow(admit: Admit, first: httpx2.URL, headers: Mapping[str, str], max_bytes: int) -> Fetched:
    url = first
    for _ in range(MAX_REDIRECTS + 1):
        # A key stays with the server that it is meant for.
        is_first_server = (url.scheme, url.netloc) == (first.scheme, first.netloc)
        sent = {name: value for name, value in headers.items() if is_first_server or name == "Accept"}
        try:
            await admit(str(url))
            async with http.client(trusted=False).stream("GET", url, headers=sent) as reply:
                if not reply.next_request:
                    return await _read(reply, max_bytes)
                url = web_url(str(reply.next_request.url))
        except httpx2.DecodingError, httpx2.InvalidURL:
            raise FetchFailed(f"{url.host} sent a malformed answer.") from None
        except (httpx2.TransportError, OSError) as error:
            reason = str(error)[:200] if isinstance(error, httpx2.ConnectError | OSError) else type(error).__name__
            raise FetchFailed(f"{url.host} could not be reached: {reason}", again_in=0) from None
    raise FetchFailed(f"{first.host} redirected more than {MAX_REDIRECTS} times.")


async def _read(reply: httpx2.Response, max_bytes: int) -> Fetched:
    status, host = reply.status_code, reply.url.host
    if not reply.is_success:
        again_in = _number(reply, "Retry-After") if status in _TRANSIENT else None
        later = f" It asks for a pause of {again_in} seconds." if again_in else ""
        said = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
        raise FetchFailed(f"{host} answered HTTP {said}.{later}", answered=status, again_in=again_in)
    too_large = FetchFailed(f"The answer is over {max_bytes >> 20} MB. Download it with bash instead.")
    if _number(reply, "Content-Length") > max_bytes:
        raise too_large
    content = bytearray()
    async for chunk in reply.aiter_bytes():
        content += chunk
        if len(content) > max_bytes:
            raise too_large
    media_type = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    return Fetched(str(reply.url), media_type, reply.charset_encoding, bytes(content))


def _number(reply: httpx2.Response, header: str) -> int:
    value = reply.headers.get(header, "")
    return int(value[:20]) if value.isdecimal() else 0
