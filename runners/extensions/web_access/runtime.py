from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from retinue.core import eventloop
from retinue.core.errors import Refusal
from runners.egress.gate import HostRefused, admit
from runners.egress.models import Verdict
from runners.extensions.documents.runtime import CONVERSION_SECONDS, CONVERTERS
from runners.extensions.network.runtime import HostRequests
from runners.extensions.web_access.fetching import fetch, web_url
from runners.extensions.web_access.searching import search
from runners.extensions.workspace.programs import Program
from runners.loop.interface import Call, Effect, Extension, Result, Tool, Wait
from runners.loop.untrusted import untrusted

_ACCEPT = {"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
_PAGES = Program(
    [*(f"{__package__}.scripts.{name}" for name in ("pages", "excerpts", "markup")), *CONVERTERS], CONVERSION_SECONDS
)


class Fetch(BaseModel):
    url: str
    page: int = Field(1, ge=1)
    query: str = Field("", max_length=400)


class Search(BaseModel):
    query: str = Field(min_length=1, max_length=400)


class WebAccess(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        reading = "Read a web page or PDF as Markdown, paged. With `query`, only the passages that match. Cite its URL."
        tools = [self._tool("web_fetch", reading, Fetch, self._fetch)]
        if self.settings.engine:
            tools.append(self._tool("web_search", "Search the web.", Search, self._search))
        return tools

    def _tool(self, name: str, description: str, arguments: type[BaseModel], run: Callable[[Any], Result]) -> Tool[Any]:
        return Tool(
            name=name,
            description=description,
            arguments=arguments,
            effects=frozenset({Effect.READS, Effect.NETWORK}),
            run=partial(self._once_allowed, run),
            idempotent=True,
        )

    def _once_allowed(self, run: Callable[[Any], Result], call: Call[Any]) -> Result | Wait:
        try:
            return run(call.arguments)
        except HostRefused as refusal:
            may_wait = refusal.verdict == Verdict.UNAPPROVED and not self.session.has_unread
            wait = HostRequests(self.session, None).wait_for(refusal.host) if may_wait else None
            # The network extension adds the reason.
            return wait or Result("Nothing was fetched.", is_error=True)
        except Refusal as refusal:
            return Result(refusal.detail, is_error=True)

    def _fetch(self, asked: Fetch) -> Result:
        url = web_url(asked.url)
        wanted = {"asked": str(url), "page": asked.page, "query": asked.query.strip()}
        # Further pages come from the copy that the first came from.
        reply = _PAGES.call(self.session, "recall", **wanted) if asked.page > 1 else None
        if not (reply and (reply.url or reply.problem)):
            work = fetch(partial(admit, self.session), url, headers=_ACCEPT)
            fetched = eventloop.run(work, interrupt=self.session.interrupt)
            reply = _PAGES.call(self.session, "receive", **wanted, **asdict(fetched))
        if reply.problem:
            return Result(f"{url} cannot be read. {reply.problem}", is_error=True)
        note = f"\n[{reply.note}]" if reply.note else ""
        return Result(untrusted(reply.text, source=reply.url) + note, details={"url": reply.url})

    def _search(self, asked: Search) -> Result:
        work = search(self.session.team_id, self.settings, asked.query, partial(admit, self.session))
        hits = eventloop.run(work, interrupt=self.session.interrupt)
        text = untrusted("\n\n".join(map(str, hits)), source="web search") if hits else "Nothing was found."
        return Result(text, details={"found": len(hits)})
