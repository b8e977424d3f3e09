"""Tries every route in the URL tables, with every method, as an outsider and in each role."""

import re

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from frontend.routing import websocket_urlpatterns
from teams.models import Scope
from tests.isolation import things
from tests.isolation.routes import ROUTES, Api, Page, Socket

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
IN_TEAM = ["member", "admin", "owner"]
EVERYONE = ["anonymous", "outsider", "operator", *IN_TEAM]
ALLOWED = {
    "anyone": EVERYONE,
    "user": EVERYONE[1:],
    "operator": ["operator"],
    "own": ["owner"],
    **{role: IN_TEAM[rank:] for rank, role in enumerate(IN_TEAM)},
}
# A refused request may still note who was seen, and when.
WRITE = re.compile(
    r'(INSERT INTO|UPDATE|DELETE FROM) "(?!django_session"|teams_(apikey|personaltoken)" SET "last_used)'
)

pytestmark = pytest.mark.usefixtures("model")


def walk(patterns, prefix="/"):
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from walk(each.url_patterns, route) if isinstance(each, URLResolver) else [(each.name, route)]


ALL_ROUTES = list(walk([*get_resolver().url_patterns, *websocket_urlpatterns]))
PATTERNS = dict(ALL_ROUTES)


def named(kind):
    return [name for name, rule in ROUTES.items() if isinstance(rule, kind)]


@pytest.fixture
def url(name, actor_as):
    makers = ROUTES[name].things
    owner = actor_as("owner")
    return ARGUMENT.sub(lambda found: str(getattr(things, makers.get(found[1], found[1]))(owner)), PATTERNS[name])


def through_own_team(name, url):
    """The outsider's own address for this team's object, if the route names one."""
    names_an_object = any(argument == "id" or argument.endswith("_id") for argument in ARGUMENT.findall(PATTERNS[name]))
    return [url.replace("/acme/", "/other/")] if names_an_object and "/acme/" in url else []


def attempt(client, method, url):
    """Make a request and undo it. Return its reply, and whether it wrote anything."""
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        response = client.generic(method, url)
        transaction.set_rollback(True)
    return response, any(WRITE.match(query["sql"]) for query in queries)


def assert_refused(client, method, url, *statuses):
    response, wrote = attempt(client, method, url)
    assert response.status_code in statuses, f"{method} {url}"
    assert response.status_code != 302 or response.url.startswith("/accounts/login/")
    assert things.PRIVATE_WORD.encode() not in response.content.lower()
    assert not wrote, f"{method} {url}"


def assert_let_in(client, method, url):
    response, _ = attempt(client, method, url)
    assert response.status_code not in (401, 403, 404, 405, 500), f"{method} {url}"


def test_every_route_is_known():
    assert sorted(str(name) for name, _ in ALL_ROUTES) == sorted(ROUTES), "Say who may use it in routes.py."


@pytest.mark.parametrize("name", named(Page))
def test_page(name, url, client_as, api_client):
    rule = ROUTES[name]
    needs = {method: role for method, role in (("GET", rule.get), ("POST", rule.post)) if role}
    if "anyone" in needs.values():
        assert "team_slug" not in PATTERNS[name]
        for method in needs:
            assert_let_in(client_as("anonymous"), method, url)
        return
    for who in EVERYONE:
        client = client_as(who)
        stranger = ("team_slug" in PATTERNS[name] and who not in IN_TEAM) or "own" in needs.values()
        refusal = 302 if who == "anonymous" else 404 if stranger else 403
        for method in METHODS:
            if method not in needs:
                # A page may ignore the method, as long as that changes nothing and lets nobody else in.
                if who in ALLOWED[rule.get or rule.post]:
                    assert not attempt(client, method, url)[1], f"{method} {url} as {who}"
                else:
                    assert_refused(client, method, url, refusal, 405)
            elif who in ALLOWED[needs[method]]:
                assert_let_in(client, method, url)
            else:
                assert_refused(client, method, url, refusal)
    for method in needs:
        assert_refused(api_client(), method, url, 302)
        for disguised in through_own_team(name, url):
            assert_refused(client_as("outsider"), method, disguised, 404)


@pytest.mark.parametrize("name", named(Api))
def test_api(name, url, client_as, api_client, token_client, other_team):
    rule = ROUTES[name]
    allowed = api_client([rule.scope]) if rule.scope else token_client("owner")
    outsider = api_client(team=other_team) if rule.scope else token_client("outsider")
    without_scope = api_client([scope for scope in Scope.values if scope != rule.scope])
    for method in METHODS:
        for cookie_only in ("anonymous", "owner"):
            assert_refused(client_as(cookie_only), method, url, 401)
        assert_refused(outsider, method, url, 404)
        assert_refused(without_scope, method, url, 403)
        if method not in rule.methods:
            assert_refused(allowed, method, url, 405)
            continue
        assert_let_in(allowed, method, url)
        for disguised in through_own_team(name, url):
            assert_refused(outsider, method, disguised, 404)


@pytest.mark.parametrize("name", named(Api))
def test_api_with_a_personal_token(name, url, token_client):
    rule = ROUTES[name]
    member, admin, outsider = map(token_client, ("member", "admin", "outsider"))
    for method in rule.methods.split():
        assert_refused(outsider, method, url, 404)
        if rule.scope == "config" and method != "GET":
            assert_refused(admin, method, url, 403)
            continue
        assert_let_in(admin, method, url)
        if method == "GET":
            assert_let_in(member, method, url)
        elif "/sessions/" in url:  # someone else started it
            assert_refused(member, method, url, 400, 403)
        for disguised in through_own_team(name, url):
            assert_refused(outsider, method, disguised, 404)


@pytest.mark.parametrize("name", named(Socket))
def test_socket(name, web, url, client_as):
    def hears_anything(who, url, origin=web):
        cookies = "; ".join(f"{cookie.key}={cookie.value}" for cookie in client_as(who).cookies.values())
        try:
            with connect(f"ws{web[4:]}{url}", origin=origin, additional_headers={"Cookie": cookies}) as socket:
                return bool(socket.recv(timeout=10))
        except InvalidStatus, ConnectionClosed:
            return False

    assert [who for who in EVERYONE if hears_anything(who, url)] == ALLOWED[ROUTES[name].role]
    assert not any(hears_anything("outsider", disguised) for disguised in through_own_team(name, url))
    assert not hears_anything("owner", url, origin="http://elsewhere.example")
