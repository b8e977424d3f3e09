"""Asks SearXNG or Brave."""

import html
import re

import httpx2
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from agents.rules.admitting import Admit
from retinue.core.database import in_thread
from retinue.core.encryption import Unreadable
from runners.extensions.web_access import Settings
from runners.extensions.web_access.fetching import FetchFailed, fetch
from runners.extensions.web_access.models import BraveKey

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
MAX_RESULTS = 10
MAX_URL_LENGTH = 2000
_MAX_ANSWER_BYTES = 5 << 20
_SEE_SETTINGS = "An admin can correct that in the settings of web-access."
_REFUSALS = {
    "brave": ({401, 403, 422}, f"Brave refused the team's key or the query. {_SEE_SETTINGS}"),
    "searxng": ({403}, "SearXNG refused to answer in JSON. Its operator must add json to search.formats."),
}


class Hit(BaseModel):
    url: str | None = None
    title: str | None = None
    excerpt: str | None = Field(None, validation_alias=AliasChoices("content", "description"))

    def __str__(self) -> str:
        return "\n".join(filter(None, [_plain(self.title, 200), self.url, _plain(self.excerpt, 500)]))


class _Answer(BaseModel):
    results: list[Hit] = Field([], validation_alias=AliasChoices("results", AliasPath("web", "results")))
    unresponsive_engines: list[object] = []


def endpoint(settings: Settings) -> httpx2.URL:
    return httpx2.URL(BRAVE_URL if settings.engine == "brave" else f"{settings.address}/search")


async def search(team_id: int, settings: Settings, query: str, admit: Admit) -> list[Hit]:
    headers, parameters = {"Accept": "application/json"}, {"q": query, "format": "json"}
    if settings.engine == "brave":
        headers["X-Subscription-Token"] = await in_thread(_brave_key, team_id)
        parameters = {"q": query, "count": str(MAX_RESULTS), "text_decorations": "false"}
    url = endpoint(settings).copy_with(params=parameters)
    try:
        fetched = await fetch(admit, url, headers=headers, max_bytes=_MAX_ANSWER_BYTES)
        answer = _Answer.model_validate_json(fetched.content)
    except FetchFailed as failure:
        statuses, reason = _REFUSALS[settings.engine]
        raise (FetchFailed(reason) if failure.answered in statuses else failure) from None
    except ValidationError:
        raise FetchFailed(f"{url.host} did not answer with search results. {_SEE_SETTINGS}") from None
    if answer.unresponsive_engines and not answer.results:
        raise FetchFailed("SearXNG found nothing, but some of its engines did not answer. Try again later.")
    return [hit for hit in answer.results if hit.url and len(hit.url) <= MAX_URL_LENGTH][:MAX_RESULTS]


def _brave_key(team_id: int) -> str:
    try:
        return BraveKey.objects.of(team_id).get().unseal()
    except BraveKey.DoesNotExist, Unreadable:
        raise FetchFailed(f"The team's Brave key is gone or cannot be read. {_SEE_SETTINGS}") from None


def _plain(text: str | None, most: int) -> str:
    return " ".join(html.unescape(re.sub(r"</?strong>", "", (text or "")[:most])).split())
