"""The API's base view, through a small view that stands on it."""

import base64
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.urls import path
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from redis import RedisError
from rest_framework import serializers
from rest_framework.response import Response

from retinue.core.errors import Conflict
from teams import rates
from teams.access import Permission
from teams.api.base import TeamApiView
from teams.api.serializers import StrictSerializer
from teams.models import ApiKey, Membership

pytestmark = pytest.mark.urls(__name__)
URL = "/api/v1/teams/acme/roles"


class RoleBody(StrictSerializer):
    role = serializers.CharField(required=False)


class Roles(TeamApiView):
    permission = Permission.USE_SESSIONS

    @extend_schema(responses=RoleBody(many=True))
    def get(self, request, team_slug):
        return self.paginate(Membership.objects.of(self.actor.team_id), RoleBody, ordering="created_at")

    @extend_schema(request=RoleBody, responses=RoleBody)
    def post(self, request, team_slug):
        body = self.parse(RoleBody)
        if body.get("role") == "taken":
            raise Conflict("name_taken", "Taken.", attr="role")
        return Response(body)


urlpatterns = [path("api/v1/teams/<slug:team_slug>/roles", Roles.as_view())]


def error(response):
    [only] = response.json()["errors"]
    return response.status_code, only["code"], only["attr"]


@pytest.mark.parametrize(
    ("header", "status"),
    [("Bearer {}", 200), (" bearer   {} ", 200), ("", 401), ("{}", 401), ("Basic {}", 401), ("Bearer {}é", 401)],
)
def test_the_authorization_header(api_client, client, header, status):
    response = client.get(URL, headers={"Authorization": header.format(api_client().secret)})

    assert response.status_code == status
    assert response.get("WWW-Authenticate") == ("Bearer" if status == 401 else None)


@pytest.mark.parametrize("ending", ["expires_at", "revoked_at"])
def test_an_ended_key_is_refused(api_client, team, ending):
    api = api_client()
    ApiKey.objects.of(team.pk).update(**{ending: timezone.now()})

    assert error(api.get(URL)) == (401, "authentication_failed", None)


def test_a_dashboard_cookie_does_not_authenticate(client_as):
    assert client_as("owner").get(URL).status_code == 401


def test_another_team_looks_like_a_missing_one(api_client, other_team):
    api = api_client(team=other_team, scopes=["config"])
    theirs, missing = api.get(URL), api.get(URL.replace("acme", "nobody"))

    assert (theirs.status_code, theirs.content) == (404, missing.content)


def test_a_missing_scope_is_named(api_client):
    response = api_client(scopes=["config"]).get(URL)

    assert error(response) == (403, "permission_denied", None)
    assert "'sessions'" in response.text


def test_last_use_is_written_once_a_minute(api_client, team, django_assert_num_queries):
    api, keys = api_client(), ApiKey.objects.of(team.pk)
    api.post(URL)
    first_use = keys.get().last_used_at

    with django_assert_num_queries(1):
        api.post(URL)
    keys.update(last_used_at=first_use - timedelta(minutes=1))
    api.post(URL)

    assert keys.get().last_used_at > first_use


def test_each_key_has_its_own_rate_limit(api_client, settings, monkeypatch):
    settings.RETINUE_KEY_RATE = 2
    clock = SimpleNamespace(time=lambda: 6_000_045.5)
    monkeypatch.setattr(rates, "time", clock)
    api = api_client()

    replies = [api.get(URL) for _ in range(3)]

    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert replies[-1]["Retry-After"] == "15"
    assert api_client().get(URL).status_code == 200
    clock.time = lambda: 6_000_060.0
    assert api.get(URL).status_code == 200


def test_the_api_goes_on_while_redis_is_down(api_client, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("teams.rates.REDIS_ERRORS", (RedisError,))  # as with REDIS_URL set
    backend = "django.core.cache.backends.redis.RedisCache"
    settings.CACHES = {"default": {"BACKEND": backend, "LOCATION": f"unix://{tmp_path}/stopped.sock"}}

    assert api_client().get(URL).status_code == 200


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(b'{"role": ', (400, "parse_error", None), id="cut short"),
        pytest.param(b'{"role": "\xff"}', (400, "parse_error", None), id="not UTF-8"),
        pytest.param(b'{"role": NaN}', (400, "parse_error", None), id="NaN"),
        pytest.param(b"[" * 5000, (400, "parse_error", None), id="deep"),
        pytest.param(b"[]", (400, "invalid", None), id="list"),
        pytest.param(b"null", (400, "invalid", None), id="null"),
        pytest.param(b'{"rol": "x"}', (400, "invalid", "rol"), id="unknown field"),
        pytest.param(b'{"\\ud800": 1}', (400, "invalid", "\ufffd"), id="unwritable field"),
        pytest.param(b'{"role": "taken"}', (409, "name_taken", "role"), id="refused by a service"),
        pytest.param(b" " * 10_001, (413, "too_large", None), id="oversized"),
    ],
)
def test_a_bad_body_gets_a_clear_error(api_client, settings, body, expected):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000

    assert error(api_client().post(URL, body, content_type="application/json")) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_shells_really_send_it(api_client, encoding):
    body = '{"role": "主"}\r\n'.encode(encoding)

    assert api_client().post(URL, body, content_type="application/x-www-form-urlencoded").json() == {"role": "主"}


def test_lists_come_in_pages(api_client):
    api = api_client()

    first = api.get(URL, {"limit": 2}).json()
    second = api.get(first["next"]).json()

    assert first["results"] == [{"role": "member"}, {"role": "admin"}]
    assert second == {"results": [{"role": "owner"}], "next": None}


@pytest.mark.parametrize("cursor", ["é", base64.b64encode(b"p=never").decode()])
def test_a_bad_cursor_is_named(api_client, cursor):
    assert error(api_client().get(URL, {"cursor": cursor})) == (400, "invalid", "cursor")


def test_the_schema_describes_keys_and_pages():
    components = SchemaGenerator(patterns=urlpatterns).get_schema(public=True)["components"]

    assert components["securitySchemes"]["apiKey"]["scheme"] == "bearer"
    assert set(components["schemas"]["PaginatedRoleBodyList"]["properties"]) == {"results", "next"}
