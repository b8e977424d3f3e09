"""Makes requests to the routes of the isolation test's table, which lists them all, and times them."""

import re
import resource
import statistics
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection

import httpx2
from django.db.backends.signals import connection_created
from django.test import Client

from teams.keys import key_create
from teams.models import Scope
from teams.personal_tokens import token_create
from tests.isolation import things
from tests.isolation.routes import ROUTES, Api
from tests.isolation.test_isolation import ARGUMENT, PATTERNS, WRITE

CSRF_TOKEN = "c" * 32


@dataclass(frozen=True)
class Timing:
    p95: float  # milliseconds, as `cpu`
    cpu: float
    queries: int


@dataclass(frozen=True)
class Request:
    """What sets one request to a route apart. By default it is the owner's, about the things that were made first."""

    fields: dict = field(default_factory=dict)
    at: dict = field(default_factory=dict)  # the address's arguments
    query: str = ""
    files: dict | None = None
    cookie: str | None = None
    token: str | None = None
    # A refused form is answered with 200 too, so a write that stores nothing fails the run.
    stores: bool = True


class Visitor:
    """The team's owner, who is the operator too."""

    def __init__(self, owner, port, outside, only):
        self.owner, self.port, self.outside, self.only = owner, port, outside, only
        self.url = f"http://127.0.0.1:{port}"
        self.key = key_create(actor=owner, name="benchmark", scopes=Scope.values)[1]
        self.token = token_create(actor=owner, name="benchmark")[1]
        self.cookie = cookie_of(owner.user)
        self.session = self.changed_session = None
        self.things, self.queries = {}, []
        connection_created.connect(self._watch)

    def wants(self, name):
        return re.search(self.only, name)

    def address(self, route, **given):
        def thing(found):
            maker = ROUTES[route].things.get(found[1], found[1])
            if found[1] in given:
                return str(given[found[1]])
            if maker.endswith("session_id"):
                return self.session.pk
            if maker not in self.things:
                self.things[maker] = getattr(things, maker)(self.owner)
            return str(self.things[maker])

        return ARGUMENT.sub(thing, PATTERNS[route])

    def prepare(self, method, route, request):
        """Return the function that sends the request."""
        headers = {
            "Cookie": f"csrftoken={CSRF_TOKEN}; {self.cookie if request.cookie is None else request.cookie}",
            "X-CSRFToken": CSRF_TOKEN,
            "Authorization": f"Bearer {request.token or self.token}",
        }
        is_json = isinstance(ROUTES[route], Api) and method != "GET" and not request.files
        body = {"json": request.fields} if is_json else {"data": request.fields, "files": request.files}
        address = self.url + self.address(route, **request.at) + request.query
        built = httpx2.Request(method, address, headers=headers, **body)
        built.read()
        return partial(self._send, built, must_store=method != "GET" and request.stores)

    def time(self, prepare, repeats):
        """`prepare` is called before each try, and only the function that it returns is timed."""
        prepare()()  # loads templates
        tries = [self._time_once(prepare()) for _ in range(repeats)]
        waits, cpu, queries = zip(*tries, strict=True)
        return Timing(1000 * p95(waits), 1000 * statistics.mean(cpu), statistics.median_low(queries))

    def _time_once(self, action):
        self.queries.clear()
        began, cpu = time.perf_counter(), _cpu_seconds()
        action()
        return time.perf_counter() - began, _cpu_seconds() - cpu, len(self.queries)

    def _send(self, request, *, must_store):
        self.queries.clear()
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request(request.method, request.url.raw_path.decode(), request.content, request.headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        assert response.status < 400, f"{response.status} for {request}: {content[:300]}"
        assert not must_store or any(WRITE.match(sql) for sql in self.queries), f"{request} stored nothing"

    def _watch(self, connection, **_):
        if threading.current_thread().name.startswith("request"):
            connection.execute_wrappers[:] = [self._note]

    def _note(self, execute, sql, *rest):
        self.queries.append(sql)
        return execute(sql, *rest)


def browser_of(user=None):
    browser = Client(SERVER_NAME="localhost")
    if user:
        browser.force_login(user)
    return browser


def cookies_in(browser):
    return "; ".join(f"{cookie.key}={cookie.value}" for cookie in browser.cookies.values() if cookie.key != "csrftoken")


def cookie_of(user):
    return cookies_in(browser_of(user))


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def _cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
