import logging
import sys

import pytest
from uvicorn.logging import AccessFormatter

from retinue.core.errors import NotFound
from teams.access import Permission, actor_for_key, actor_for_user, refreshed
from teams.keys import key_revoke
from teams.models import Membership
from teams.scoping import UnscopedQuery
from teams.tokens import HideLinkTokens, new_token

MEMBER = {"USE_SESSIONS", "VIEW_AGENT", "VIEW_CATALOG", "VIEW_TEAM"}
ADMIN = MEMBER | {"MANAGE_SESSIONS", "CONFIGURE_AGENT", "EDIT_CATALOG", "MANAGE_TEAM"}


def granted(actor):
    return {permission.name for permission in Permission if actor.can(permission)}


@pytest.mark.parametrize(("who", "expected"), [("member", MEMBER), ("admin", ADMIN), ("owner", ADMIN | {"OWN_TEAM"})])
def test_what_each_role_may_do(actor_as, who, expected):
    assert granted(actor_as(who)) == expected


@pytest.mark.parametrize(
    ("scope", "expected"), [("sessions", {"USE_SESSIONS"}), ("config", {"VIEW_CATALOG", "EDIT_CATALOG"})]
)
def test_what_each_scope_may_do(api_client, scope, expected):
    assert granted(actor_for_key(api_client(scopes=[scope]).key, "acme")) == expected


@pytest.mark.parametrize("who", ["outsider", "operator"])
def test_only_members_reach_a_team(person, who):
    with pytest.raises(NotFound):
        actor_for_user(person(who), "acme")


def test_a_query_without_a_team_raises(team, other_team):
    with pytest.raises(UnscopedQuery):
        Membership.objects.filter(role="owner")

    assert Membership.objects.of(other_team.pk).get().user.email == "outsider@example.com"


def test_a_refreshed_key_ends_with_its_revocation(api_client, actor_as):
    actor = actor_for_key(api_client().key, "acme")
    assert refreshed(actor) == actor

    key_revoke(actor=actor_as("admin"), key_id=actor.key.pk)

    assert refreshed(actor) is None


def test_tokens_are_hidden_in_access_logs_and_tracebacks():
    token = new_token("rtn_link_")
    try:
        raise ValueError(token)
    except ValueError:
        failure = sys.exc_info()
    arguments = ("127.0.0.1:1", "GET", f"/accounts/login/?next=%2Flink%2F{token}", "1.1", 200)
    record = logging.LogRecord("access", logging.INFO, "", 0, '%s - "%s %s HTTP/%s" %d', arguments, failure)

    assert HideLinkTokens().filter(record)

    line = AccessFormatter("%(request_line)s %(status_code)s", use_colors=False).format(record)
    assert token not in line
    assert line.count("rtn_link_[hidden]") == 2
