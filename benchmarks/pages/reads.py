"""Every route that takes a GET."""

from dataclasses import replace
from functools import partial

from agents.providers.logins.attempts import login_start
from agents.providers.services import provider_named
from benchmarks.pages.growing import MONTH
from benchmarks.pages.visiting import Request
from tests.isolation import things
from tests.isolation.routes import ROUTES, Api, Page

REPEATS = 10
QUERIES = {
    **dict.fromkeys(("usage", "usage-export", "api-savings"), (f"?month={MONTH:%Y-%m}",)),
    **dict.fromkeys(("changes-file", "api-session-file"), ("?path=cart.py",)),
    "session-list": ("", "?status=active", "?status=waiting", "?status=completed", "?page=100"),
    "api-sessions": ("", "?status=waiting", "?mine=true"),
    "api-session-events": ("", "?limit=1000"),
}
OF_CHANGES = (
    "changes",
    "changes-file",
    "changes-download",
    "api-session-diff",
    "api-session-patch",
    "api-session-file",
)
# A stream has no end.
LEFT_OUT = ("api-session-stream",)


def time_reads(visitor):
    session, changed = visitor.session, visitor.changed_session.pk
    visitor.things["before"] = session.last_seq // 2 + 1
    visitor.things["file_id"] = things.attach(session, [things.Upload("notes.txt", b"Notes.")])[0].id
    visitor.things["login_id"] = login_start(actor=visitor.owner, provider=provider_named("chatgpt")).pk
    reads = {}
    for route, rule in ROUTES.items():
        if _takes_get(rule) and route not in LEFT_OUT:
            # Makes one of each thing before any list is timed: an empty list takes a query less.
            visitor.address(route)
            at = {"id": changed, "session_id": changed} if route in OF_CHANGES else {}
            reads |= {
                f"GET {route}{query}": (route, Request(at=at, query=query)) for query in QUERIES.get(route, ("",))
            }
    route, mine = reads["GET api-sessions?mine=true"]
    reads["GET api-sessions?mine=true, with a key"] = route, replace(mine, token=visitor.key)
    return {
        name: visitor.time(partial(visitor.prepare, "GET", *read), REPEATS)
        for name, read in reads.items()
        if visitor.wants(name)
    }


def _takes_get(rule):
    return rule.get if isinstance(rule, Page) else isinstance(rule, Api) and "GET" in rule.methods
