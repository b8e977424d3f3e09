"""Carries every request of the MCP SDK: past the team's rules, through the guarded client, and bounded in size."""

from collections.abc import AsyncIterator

import httpx2

from agents.rules.admitting import Admit
from retinue.core import http
from retinue.core.errors import Refusal, UpstreamFailure
from teams.scrubbing import REMOVED, SHORTEST_SECRET

MAX_REPLY_MB = 20


class Transport(httpx2.AsyncBaseTransport):
    """For one exchange with a server. It remembers what went wrong, because the SDK's errors leave that out."""

    def __init__(self, admit: Admit) -> None:
        self._admit = admit
        self._tokens: set[str] = set()
        self.refusal: Refusal | None = None
        self.status = 0  # of the latest POST

    def client(self, auth: httpx2.Auth | None = None) -> httpx2.AsyncClient:
        headers = {"User-Agent": http.USER_AGENT, "Accept-Encoding": "identity"}
        timeout = httpx2.Timeout(None, connect=10)  # the whole exchange has a deadline
        return httpx2.AsyncClient(transport=self, auth=auth, headers=headers, timeout=timeout, trust_env=False)

    def without_tokens(self, text: str) -> str:
        """Some servers repeat a request's headers in their replies."""
        for token in self._tokens:
            text = text.replace(token, REMOVED)
        return text

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if len(token := request.headers.get("Authorization", "").partition(" ")[2]) >= SHORTEST_SECRET:
            self._tokens.add(token)
        try:
            await self._admit(str(request.url))
            response = await http.client(trusted=False).send(request, stream=True)
        except Refusal as refusal:
            raise self.refuse(refusal) from None
        except OSError as error:
            raise httpx2.ConnectError(f"Could not find {request.url.host}.") from error
        if request.method == "POST":
            self.status = response.status_code
        # The size is counted after decoding, so the body must not be decoded again.
        headers = [pair for pair in response.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx2.Response(response.status_code, headers=headers, stream=_Bounded(response, self))

    def refuse(self, refusal: Refusal) -> httpx2.RequestError:
        self.refusal = refusal
        return httpx2.ReadError(refusal.detail)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, transport: Transport) -> None:
        self._response = response
        self._transport = transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            size += len(chunk)
            if size > MAX_REPLY_MB * 1_000_000:
                raise self._transport.refuse(UpstreamFailure("mcp_too_large", f"The reply is over {MAX_REPLY_MB} MB."))
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()
