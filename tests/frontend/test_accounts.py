import logging
import sys

import pytest
from django.contrib.auth import get_user
from django.core import serializers
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from teams.access import refreshed
from teams.accounts import reset_create
from teams.invitations import invitation_create
from teams.links import links_collect, setup_link_create
from teams.members import member_remove, member_set_role
from teams.models import AuditEntry, Link, Membership, Team, User
from tests.fixtures.teams import PASSWORD

NEW_PASSWORD = " ein ganz anderes Paßwort "
ACCOUNT = {"name": "New", "password": NEW_PASSWORD}
SETUP = ACCOUNT | {"email": "First@Example.com", "team_name": "Acme Labs"}
BUTTON = {"csrfmiddlewaretoken": "a form with no field still sends this"}


def sign_in(client, email, password=PASSWORD, **more):
    return client.post(reverse("account_login"), {"login": email, "password": password, **more})


def seat(user):
    return user.memberships.get(team__slug="acme").pk


def test_the_setup_link_creates_the_operator_once(db, client):
    replaced, link = setup_link_create(), setup_link_create()
    assert "set-up link" in client.get(reverse("account_login")).text
    assert [client.get(url).status_code for url in (replaced, link, link)] == [404, 200, 200]

    response = client.post(link, SETUP)

    assert response.url == reverse("first-model", args=["acme-labs"])
    user = get_user(client)
    assert (user.email, user.is_operator, user.memberships.get().role) == ("first@example.com", True, "owner")
    assert Team.objects.get().created_by_operator
    assert Client().post(link, SETUP | {"email": "second@example.com"}).status_code == 404
    assert setup_link_create() is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "short"}, "too short"),
        ({"password": "qwertyuiop"}, "too common"),
        ({"email": "OWNER@example.com"}, "has an account"),
    ],
)
def test_a_refused_setup_keeps_the_link_and_what_was_typed(team, client, change, message):
    link = setup_link_create()

    response = client.post(link, SETUP | change)

    assert message in response.text
    assert 'value="Acme Labs"' in response.text
    assert not User.objects.filter(is_operator=True).exists()
    assert client.post(link, SETUP).status_code == 302


def test_a_signed_in_person_can_use_the_setup_link(client_as, person):
    assert client_as("owner").post(setup_link_create(), BUTTON).url == reverse("operator")
    assert person("owner").is_operator


def test_sign_in_takes_any_letter_case_and_stays_on_this_site(team, client):
    response = sign_in(client, " Member@EXAMPLE.com ", next="https://elsewhere.example/")

    assert response.url == reverse("home")
    assert get_user(client).email == "member@example.com"
    client.get(reverse("account_logout"))
    assert get_user(client).is_authenticated
    client.post(reverse("account_logout"))
    assert not get_user(client).is_authenticated


def test_wrong_passwords_pause_that_account_only(team, client):
    for _ in range(5):
        sign_in(client, "MEMBER@example.com", "a wrong guess")

    assert "Too many failed" in sign_in(client, "member@example.com").text
    assert sign_in(client, "admin@example.com").status_code == 302


def test_nobody_can_sign_up(db, client):
    assert client.get("/accounts/signup/").status_code == 404


def test_a_new_password_ends_other_browsers_and_reset_links(client_as, actor_as, person):
    here, elsewhere = client_as("member"), client_as("member")
    _, link = reset_create(actor=actor_as("admin"), membership_id=seat(person("member")))

    change = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    assert "successfully changed" in here.post(reverse("account_change_password"), change, follow=True).text

    assert (get_user(here).is_authenticated, get_user(elsewhere).is_authenticated) == (True, False)
    assert here.get(link).status_code == 404


def test_an_invitation_creates_the_invited_account(team, actor_as, client):
    link = invitation_create(actor=actor_as("admin"), email=" New@Example.com", role="admin")

    response = client.post(link, ACCOUNT | {"email": "someone-else@example.com", "role": "owner"})

    assert response.url == reverse("session-list", args=["acme"])
    user = get_user(client)
    assert (user.email, user.is_operator, user.memberships.get().role) == ("new@example.com", False, "admin")
    assert sign_in(Client(), user.email, NEW_PASSWORD).status_code == 302
    assert Client().post(link, ACCOUNT).status_code == 404


@pytest.mark.parametrize(("who", "joins"), [("anonymous", False), ("admin", False), ("outsider", True)])
def test_only_its_own_person_brings_an_existing_account(client_as, actor_as, person, who, joins):
    link = invitation_create(actor=actor_as("admin"), email=person("outsider").email, role="member")
    client = client_as(who)

    client.post(link, ACCOUNT)

    assert person("outsider").memberships.count() == 1 + joins
    assert person("outsider").check_password(PASSWORD)
    assert (get_user(client) == person("outsider")) == joins
    assert Link.objects.exists() != joins


@pytest.mark.parametrize(("role", "status"), [("member", 200), ("owner", 404)])
def test_an_invitation_grants_no_more_than_its_maker_holds_now(team, actor_as, client, role, status):
    link = invitation_create(actor=actor_as("owner"), email="new@example.com", role=role)
    Membership.objects.of(team.pk).filter(role="owner").update(role="admin")

    assert client.get(link).status_code == status


def test_a_link_stays_dead_when_its_maker_regains_the_role(actor_as, person, client):
    link = invitation_create(actor=actor_as("admin"), email="new@example.com", role="member")

    for role in ("member", "admin"):
        member_set_role(actor=actor_as("owner"), membership_id=seat(person("admin")), role=role)

    assert client.post(link, ACCOUNT).status_code == 404


def test_links_expire(actor_as, client):
    link = invitation_create(actor=actor_as("admin"), email="new@example.com", role="member")
    links_collect()
    assert Link.objects.update(expires_at=timezone.now()) == 1

    assert "This link does not work" in client.post(link, ACCOUNT).text
    links_collect()
    assert not Link.objects.exists()


def test_a_token_reaches_no_table_log_or_referer(actor_as, capsys):
    link = invitation_create(actor=actor_as("admin"), email="new@example.com", role="member")
    token = link.rpartition("/")[2]
    [console] = [handler for handler in logging.getLogger().handlers if handler.name == "console"]
    client = Client(enforce_csrf_checks=True)

    page = client.get(link)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(console, "stream", sys.stderr)
        assert client.post(link, ACCOUNT).status_code == 403

    assert "/link/rtn_link_[hidden]" in capsys.readouterr().err
    assert page["Referrer-Policy"] == "strict-origin"
    assert "no-store" in page["Cache-Control"]
    assert token not in serializers.serialize("json", [*Link.objects.all(), *AuditEntry.unscoped.all()])


def test_a_reset_link_sets_a_password_once_and_ends_other_browsers(client_as, actor_as, person, client):
    elsewhere, streaming = client_as("member"), actor_as("member")
    member, link = reset_create(actor=actor_as("admin"), membership_id=seat(person("member")))
    assert "too short" in client.post(link, {"password": "short"}).text

    client.post(link, {"password": NEW_PASSWORD})

    assert get_user(client) == member
    assert person("member").check_password(NEW_PASSWORD)
    assert not get_user(elsewhere).is_authenticated
    assert refreshed(streaming) is None
    assert Client().post(link, {"password": PASSWORD}).status_code == 404


@pytest.mark.parametrize(
    ("maker", "target", "elsewhere", "status"),
    [
        ("admin", "member", {}, 200),
        ("owner", "admin", {}, 200),
        ("admin", "owner", {}, 403),
        ("admin", "admin", {}, 403),
        ("member", "admin", {}, 403),
        ("outsider", "member", {}, 404),
        ("operator", "member", {}, 404),
        ("owner", "member", {"member": "member"}, 403),
        ("owner", "member", {"member": "member", "owner": "member"}, 403),
        ("owner", "member", {"member": "owner", "owner": "admin"}, 403),
        ("owner", "member", {"member": "member", "owner": "admin"}, 200),
    ],
)
def test_a_reset_needs_authority_in_every_team_of_the_account(
    client_as, person, other_team, maker, target, elsewhere, status
):
    for who, role in elsewhere.items():
        Membership(team=other_team, user=person(who), role=role).save()

    response = client_as(maker).post(reverse("member-reset", args=["acme", seat(person(target))]))

    assert response.status_code == status
    assert Link.objects.count() == ("/link/rtn_link_" in response.text) == (status == 200)


@pytest.mark.parametrize("change", ["joins another team", "is promoted", "becomes the operator", "is removed"])
def test_a_reset_link_dies_when_the_account_outgrows_its_maker(actor_as, person, other_team, client, change):
    member, link = reset_create(actor=actor_as("admin"), membership_id=seat(person("member")))
    {
        "joins another team": Membership(team=other_team, user=member, role="member").save,
        "is promoted": lambda: member_set_role(actor=actor_as("owner"), membership_id=seat(member), role="owner"),
        "becomes the operator": lambda: User.objects.filter(pk=member.pk).update(is_operator=True),
        "is removed": lambda: member_remove(actor=actor_as("owner"), membership_id=seat(member)),
    }[change]()

    assert client.post(link, {"password": NEW_PASSWORD}).status_code == 404
    assert person("member").check_password(PASSWORD)


def test_pages_allow_no_script_but_their_own(client, team):
    policy = client.get(reverse("account_login")).headers["Content-Security-Policy"]

    assert "default-src 'self'" in policy
    assert "unsafe" not in policy
