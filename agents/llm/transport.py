"""What stands between the SDKs and the network.

An SDK never sees a credential, and none of its headers leaves but those that describe the request. So its clients can
be shared between teams, and nothing that it finds in the environment reaches a team's endpoint.
"""

from collections.abc import AsyncIterator, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2

# A model may think, or a local one load, for minutes before it sends a byte.
TIMEOUT = httpx2.Timeout(600, connect=10)
# Three times the events of the longest reply that any model writes.
MAX_REPLY_BYTES = 128 * 2**20

_SDK_HEADERS = ("accept", "content-type", "anthropic-version", "anthropic-beta")

Chunks = AsyncIterator[bytes]


@dataclass(frozen=True)
class Call:
    client: httpx2.AsyncClient
    headers: Mapping[str, str] = field(repr=False)
    complete_body: Callable[[bytes], bytes]
    mend_stream: Callable[[Chunks], Chunks]


current_call: ContextVar[Call | None] = ContextVar("current_call")


class UnusableResponse(Exception):
    """Trying again would not help."""


class _Relay(httpx2.AsyncClient):
    """Gives the SDKs' requests to the shared client of the call in progress."""

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        call = current_call.get()
        assert call is not None
        headers = {name: value for name in _SDK_HEADERS if (value := request.headers.get(name))}
        headers.update((name.lower(), value) for name, value in call.headers.items())
        outgoing = httpx2.Request(
            request.method,
            request.url,
            headers=headers,
            content=call.complete_body(request.content),
            extensions={"timeout": TIMEOUT.as_dict()},
        )
        # A new connection keeps the context it was opened in, and would keep this call's key and history with it.
        hidden = current_call.set(None)
        try:
            upstream = await call.client.send(outgoing, stream=True)
        finally:
            current_call.reset(hidden)
        # No redirect is followed: it would take the conversation, and some keys, to another host.
        if upstream.is_redirect or (upstream.is_success and "text/html" in upstream.headers.get("content-type", "")):
            await upstream.aclose()
            raise UnusableResponse("The address answers with a web page or a redirect. Check the base URL.")
        # Compression was not offered, and unpacking it would get round the limit on size.
        upstream.headers.pop("content-encoding", None)
        body = _Body(upstream, call.mend_stream)
        response = httpx2.Response(upstream.status_code, headers=upstream.headers, stream=body, request=request)
        if not stream:
            await response.aread()
        return response


class _Body(httpx2.AsyncByteStream):
    def __init__(self, upstream: httpx2.Response, mend: Callable[[Chunks], Chunks]) -> None:
        self._upstream = upstream
        # One iterator for all readers: the OpenAI SDK starts over to drain the end, which frees the connection.
        self._chunks = mend(self._limited())

    def __aiter__(self) -> Chunks:
        return self._chunks

    async def aclose(self) -> None:
        await self._upstream.aclose()

    async def _limited(self) -> Chunks:
        async for chunk in self._upstream.aiter_raw():
            if self._upstream.num_bytes_downloaded > MAX_REPLY_BYTES:
                await self.aclose()
                raise UnusableResponse(f"The reply is longer than {MAX_REPLY_BYTES // 2**20} MB.")
            yield chunk


# The base transport refuses to send, so nothing can leave by another way than `send`.
relay = _Relay(transport=httpx2.AsyncBaseTransport(), trust_env=False, timeout=TIMEOUT)
