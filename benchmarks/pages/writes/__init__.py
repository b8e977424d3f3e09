"""Every form and API write. Each is a function that sets the scene, untimed, and returns the request to time."""

from functools import partial

from django.core.cache import cache

from benchmarks.pages.writes import accounts, agent, catalogs, sessions, team
from tests.isolation.routes import ROUTES, Api, Page

# With the try that warms up, an even number, so that a setting which is switched back and forth ends as it began.
REPEATS, SLOW_REPEATS = 7, 2
SUBJECTS = (accounts, team, sessions, catalogs, agent)
# By "METHOD route". More words after a comma tell apart the actions of one route.
WRITES = {name: write for subject in SUBJECTS for name, write in subject.WRITES.items()}
# These wait for git, a model or another server.
OUTSIDE = {name: write for subject in SUBJECTS for name, write in getattr(subject, "OUTSIDE", {}).items()}


def time_writes(visitor):
    def prepare(name, write):
        return visitor.prepare(*_method_and_route(name), write(visitor))

    timings = {}
    for name, write in (WRITES | OUTSIDE).items():
        if visitor.wants(name):
            cache.clear()  # of the limits on signing in
            is_slow = name in OUTSIDE or write is sessions.spare_session
            timings[name] = visitor.time(partial(prepare, name, write), SLOW_REPEATS if is_slow else REPEATS)
    return timings


def left_out():
    timed = set(map(_method_and_route, WRITES | OUTSIDE))
    every = [(method, route) for route, rule in ROUTES.items() for method in _write_methods(rule)]
    return [" ".join(each) for each in every if each not in timed]


def _method_and_route(name):
    return tuple(name.partition(",")[0].split())


def _write_methods(rule):
    if isinstance(rule, Api):
        return [method for method in rule.methods.split() if method != "GET"]
    return ["POST"] if isinstance(rule, Page) and rule.post else []
