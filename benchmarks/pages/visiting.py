"""Times the routes of the isolation test's table, which lists them all, and the client's commands."""

import json
import os
import resource
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection

from django.db.backends.signals import connection_created
from django.test import Client

from benchmarks.pages.growing import MONTH
from teams.keys import key_create
from teams.models import Scope
from teams.personal_tokens import token_create
from tests.fixtures.server import RETINUE
from tests.isolation import things
from tests.isolation.routes import ROUTES, Api, Page
from tests.isolation.test_isolation import ARGUMENT, PATTERNS

REPEATS = 20
QUERIES = {
    **dict.fromkeys(("usage", "usage-export", "api-savings"), (f"?month={MONTH:%Y-%m}",)),
    "session-list": ("", "?status=active", "?status=waiting", "?status=completed", "?page=100"),
    "api-sessions": ("", "?status=waiting", "?mine=true"),
}
# A stream has no end, and a file needs a checkpoint: `benchmarks.repositories` has those.
LEFT_OUT = ("api-session-stream", "api-session-file")
WRITES = {"api-sessions": {"prompt": "Hello"}, "api-session-messages": {"text": "Hello"}, "api-session-cancel": {}}
COMMANDS = ("sessions list", "sessions show {}", "sessions events {}", "skills list", "subagents list", "savings")


@dataclass(frozen=True)
class Timing:
    p95: float  # milliseconds, as `cpu`
    cpu: float
    queries: int


class Visitor:
    """The team's owner, who is the operator too."""

    def __init__(self, owner, port):
        self.owner, self.port, self.queries = owner, port, []
        self.key = key_create(actor=owner, name="benchmark", scopes=Scope.values)[1]
        self.token = token_create(actor=owner, name="benchmark")[1]
        self.cookie = cookie_of(owner.user)
        self.things = {}
        connection_created.connect(self._watch)

    def time_everything(self, session):
        self.things |= {"session_id": session.pk, "key_session_id": session.pk, "before": session.last_seq // 2 + 1}
        self.things["file_id"] = things.attach(session, [things.Upload("notes.txt", b"Notes.")])[0].id
        # First, since this makes one of each thing: an empty list takes a query less.
        addresses = {name: self.address(name) for name, rule in ROUTES.items() if _reads(rule) and name not in LEFT_OUT}
        timings = {}
        for name, address in addresses.items():
            for query in QUERIES.get(name, ("",)):
                timings[name + query] = self._time(self.request, "GET", address + query)
        for command in COMMANDS:
            timings[f"retinue {command.format('ID')}"] = self._time(self._run, command.format(session.pk), repeats=2)
        self.things["key_session_id"] = things.key_session_id(self.owner)
        for name, body in WRITES.items():
            timings[f"POST {name}"] = self._time(self.request, "POST", self.address(name), json.dumps(body))
        return timings

    def address(self, name):
        def thing(found):
            maker = ROUTES[name].things.get(found[1], found[1])
            if maker not in self.things:
                self.things[maker] = getattr(things, maker)(self.owner)
            return str(self.things[maker])

        return ARGUMENT.sub(thing, PATTERNS[name])

    def request(self, method, address, body=None):
        headers = {"Cookie": self.cookie, "Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request(method, address, body, headers)
        response = connection.getresponse()
        response.read()
        connection.close()
        assert response.status < 400, f"{response.status} for {address}"

    def _run(self, command):
        login = {"RETINUE_URL": f"http://127.0.0.1:{self.port}", "RETINUE_TEAM": "acme", "RETINUE_API_KEY": self.key}
        subprocess.run([RETINUE, *command.split()], env=os.environ | login, stdout=subprocess.DEVNULL, check=True)

    def _time(self, action, *arguments, repeats=REPEATS):
        action(*arguments)  # loads templates
        waits, cpu = [], _cpu_seconds()
        for _ in range(repeats):
            self.queries.clear()
            began = time.perf_counter()
            action(*arguments)
            waits.append(time.perf_counter() - began)
        return Timing(1000 * p95(waits), 1000 * (_cpu_seconds() - cpu) / repeats, len(self.queries))

    def _watch(self, connection, **_):
        if threading.current_thread().name.startswith("request"):
            connection.execute_wrappers[:] = [self._note]

    def _note(self, execute, sql, parameters, *rest):
        self.queries.append((sql, parameters))
        return execute(sql, parameters, *rest)


def cookie_of(user):
    client = Client()
    client.force_login(user)
    return "; ".join(f"{cookie.key}={cookie.value}" for cookie in client.cookies.values())


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def _reads(rule):
    return rule.get if isinstance(rule, Page) else isinstance(rule, Api) and "GET" in rule.methods


def _cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
