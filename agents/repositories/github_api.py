"""The few calls that Retinue makes to GitHub's REST API."""

from dataclasses import dataclass, field
from typing import Any

import httpx2
from django.conf import settings
from pydantic import BaseModel, TypeAdapter, ValidationError

from retinue.core import eventloop, http
from retinue.core.database import release_connection
from retinue.core.errors import Refusal, Unprocessable, UpstreamFailure
from retinue.core.text import storable


class _Account(BaseModel):
    login: str


class _Head(BaseModel):
    sha: str


class PullRequest(BaseModel):
    number: int
    html_url: str
    state: str
    head: _Head


@dataclass(frozen=True)
class GitHubApi:
    token: str = field(repr=False)

    def login(self) -> str:
        """Whose token it is. An app's token is valid, yet may not ask."""
        reply = self._send("GET", "/user")
        return "" if reply.status_code == 403 and not _is_limited(reply) else _read(reply, TypeAdapter(_Account)).login

    def pull_requests(self, repository: str, *, branch: str) -> list[PullRequest]:
        """Those from the branch, open or not, newest first."""
        query = {"head": f"{repository.partition('/')[0]}:{branch}", "state": "all"}
        return _read(self._send("GET", f"/repos/{repository}/pulls", params=query), TypeAdapter(list[PullRequest]))

    def open_pull_request(self, repository: str, *, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        reply = self._send("POST", f"/repos/{repository}/pulls", json=fields)
        if reply.status_code == 422 and "already exists" in reply.text:
            for other in self.pull_requests(repository, branch=branch):
                if other.state == "open":
                    return other
        return _read(reply, TypeAdapter(PullRequest))

    def edit_pull_request(self, repository: str, number: int, **fields: str) -> PullRequest:
        return _read(self._send("PATCH", f"/repos/{repository}/pulls/{number}", json=fields), TypeAdapter(PullRequest))

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        url = settings.RETINUE_GITHUB_API_URL.rstrip("/") + path
        release_connection()
        try:
            return eventloop.run(http.client(trusted=True).request(method, url, headers=headers, **options))
        except httpx2.HTTPError:
            raise _unavailable("could not be reached") from None


def _read[T](reply: httpx2.Response, schema: TypeAdapter[T]) -> T:
    if not reply.is_success:
        raise _refusal(reply)
    try:
        return schema.validate_json(reply.content)
    except ValidationError:
        raise _unavailable("sent a reply that cannot be read") from None


def _refusal(reply: httpx2.Response) -> Refusal:
    if _is_limited(reply):
        return _unavailable("is limiting this token's requests")
    if reply.status_code == 401:
        detail = "GitHub does not accept the token. It may be mistyped, expired or revoked."
        return Unprocessable("github_refused", detail, attr="token")
    if reply.status_code in (403, 404):
        return Unprocessable("github_refused", "The team's GitHub token needs write access to pull requests here.")
    if reply.status_code == 422:
        return Unprocessable("github_refused", f"GitHub refused the pull request: {storable(reply.text[:500])}")
    return _unavailable(f"answered with HTTP status {reply.status_code}")


def _is_limited(reply: httpx2.Response) -> bool:
    headers = reply.headers
    return reply.status_code == 429 or headers.get("x-ratelimit-remaining") == "0" or "retry-after" in headers


def _unavailable(cause: str) -> UpstreamFailure:
    return UpstreamFailure("source_unavailable", f"GitHub's API {cause}. Try again.")
