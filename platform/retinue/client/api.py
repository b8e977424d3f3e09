"""The client of one team's API."""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, Self

import httpx2

from retinue.client.errors import ClientError, Unreachable
from retinue.client.http import http_client, json_of, reaching, refusal_of
from retinue.client.logins import Login, current_login
from retinue.client.types import Event, Models, Session

_RETRY_SECONDS = (0.2, 0.6)


def session_path(session_id: str, rest: str = "") -> str:
    """The session's link serves as its id too."""
    session_id = re.sub(r"^https?://[^?#]*/sessions/([^/?#]+).*", r"\1", session_id.strip())
    if not re.fullmatch(r"[\w-]+", session_id):
        raise ClientError(f"“{session_id}” is not a session's id. `retinue sessions list` shows them.")
    return f"/sessions/{session_id}{rest}"


class Client:
    """Use it as `async with Client() as client`. Every failure is a `ClientError`."""

    def __init__(self, login: Login | None = None) -> None:
        self.login = login or current_login()
        self.http = http_client(f"{self.login.url}/api/v1/teams/{self.login.team}")
        self.http.headers["Authorization"] = f"Bearer {self.login.token}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.http.aclose()

    async def request(self, method: str, path: str, *, once: bool = False, **options: Any) -> httpx2.Response:
        """The options are httpx2's. With `once`, it carries an Idempotency-Key, and is repeated as reads are."""
        if once:
            options["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
        for seconds in _RETRY_SECONDS if once or method == "GET" else ():
            with suppress(Unreachable):
                return await self._request(method, path, **options)
            await asyncio.sleep(seconds)
        return await self._request(method, path, **options)

    async def _request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with reaching(self.login.url):
            response = await self.http.request(method, path, **options)
        if not response.is_success:
            raise refusal_of(response, team=self.login.team)
        return response

    async def get(self, path: str, **query: Any) -> Any:
        return json_of(await self.request("GET", path, params=query))

    async def post(self, path: str, /, **body: Any) -> Any:
        return json_of(await self.request("POST", path, json=body))

    async def each(self, path: str, **query: Any) -> AsyncIterator[dict[str, Any]]:
        """Every row of a list, a page at a time."""
        while True:
            page = await self.get(path, **query)
            for row in page["results"]:
                yield row
            if not page.get("next"):
                return
            # Only its query: behind a proxy, the server may not know the address at which we reach it.
            query = dict(httpx2.URL(page["next"]).params)

    async def rows(self, path: str, *, most: int | None = None, **query: Any) -> list[dict[str, Any]]:
        found = []
        async for row in self.each(path, **query):
            found.append(row)
            if len(found) == most:
                break
        return found

    async def start(self, **fields: Any) -> Session:
        """Takes the fields of `POST /sessions`."""
        return Session.of(json_of(await self.request("POST", "/sessions", once=True, json=fields)))

    async def start_from(self, bundle: bytes, **fields: Any) -> Session:
        """As `start`, with a git bundle for the workspace."""
        response = await self.request("POST", "/sessions/upload", once=True, data=fields, files={"bundle": bundle})
        return Session.of(json_of(response))

    async def session(self, session_id: str) -> Session:
        return Session.of(await self.get(session_path(session_id)))

    async def sessions(self, **query: Any) -> AsyncIterator[Session]:
        async for row in self.each("/sessions", **query):
            yield Session.of(row)

    async def events(self, session_id: str, *, after: int = 0, subagent: str | None = None) -> AsyncIterator[Event]:
        """The stored events of one session."""
        async for row in self.each(session_path(session_id, "/events"), after=after):
            yield Event.of({"session": session_id, "subagent": subagent, **row})

    async def send(
        self, session_id: str, text: str, *, mode: str = "steer", files: Sequence[tuple[str, bytes]] = ()
    ) -> None:
        """Each of `files` is a name and its content."""
        fields = {"text": text, "mode": mode}
        body = {"data": fields, "files": [("files", file) for file in files]} if files else {"json": fields}
        await self.request("POST", session_path(session_id, "/messages"), once=True, **body)

    async def answer(self, session_id: str, request_id: str, **answer: Any) -> None:
        """Takes `answers`, or `approve` and a `note`."""
        await self.post(session_path(session_id, "/answers"), request_id=request_id, **answer)

    async def cancel(self, session_id: str) -> None:
        await self.post(session_path(session_id, "/cancel"))

    async def models(self) -> Models:
        return Models.of(await self.get("/models"))

    async def set_model(self, session_id: str, *, model: str = "", thinking: str = "") -> Session:
        path = session_path(session_id, "/model")
        return Session.of(await self.post(path, model=model, thinking=thinking))

    def page_of(self, session_id: str) -> str:
        """The session's address in the dashboard."""
        return f"{self.login.place}{session_path(session_id)}/"
