import re

import pytest
from django.core import serializers
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from retinue.core import feed
from teams import audit
from teams.invitations import invitation_create
from teams.keys import key_authenticate, key_create
from teams.models import ApiKey, AuditEntry, Membership, Team
from teams.signals import member_removed
from teams.teams import team_create
from tests.fixtures.teams import create_person

BY_ROLE = [("owner", True), ("admin", True), ("member", False), ("outsider", False), ("anonymous", False)]


def url(name, *arguments):
    return reverse(name, args=["acme", *arguments])


def actions(team):
    return list(AuditEntry.objects.of(team.pk).order_by("id").values_list("action", flat=True))


@pytest.fixture
def seat(team):
    return lambda who: Membership.objects.of(team.pk).filter(user__email=f"{who}@example.com").first()


@pytest.fixture
def hints(monkeypatch):
    sent = []
    monkeypatch.setattr(feed, "publish", lambda topic, hint: sent.append((topic, hint)))
    return sent


def test_home_leads_to_the_last_team_that_is_still_theirs(client_as, person, other_team):
    membership = Membership(team=other_team, user=person("member"), role="member")
    membership.save()
    client = client_as("member")

    client.get(reverse("members", args=["other"]))
    assert client.get("/").url == reverse("session-list", args=["other"])
    membership.delete()
    assert client.get("/").url == url("session-list")


def test_home_says_what_to_do_without_a_team(client_as):
    assert "Create a team" in client_as("operator").get("/").text
    assert "invitation link for loner@example.com" in client_as("loner").get("/").text


def test_only_operators_create_teams_until_they_open_it_up(client_as):
    operator, member = client_as("operator"), client_as("member")
    assert member.post(reverse("operator"), {"anyone": "on"}).status_code == 403
    assert member.post(reverse("team-create"), {"name": "Mine"}).status_code == 403
    operator.post(reverse("team-create"), {"name": "Ops"})

    operator.post(reverse("operator"), {"anyone": "on"})
    member.post(reverse("team-create"), {"name": "Mine", "slug": " Side-Project"})
    operator.post(reverse("operator"), {"csrfmiddlewaretoken": "all that an unticked form sends"})

    assert member.get(reverse("team-create")).status_code == 403
    made = dict(Team.objects.values_list("slug", "created_by_operator"))
    assert made == {"acme": True, "ops": True, "side-project": False}
    assert actions(Team.objects.get(slug="ops")) == ["team.created", "team_creation.opened", "team_creation.closed"]


def test_a_taken_slug_is_refused_on_the_form(client_as):
    response = client_as("operator").post(reverse("team-create"), {"name": "Second", "slug": "ACME"})

    assert "There is already a team" in response.text
    assert 'value="Second"' in response.text


@given(name=st.text(min_size=1, max_size=100).filter(str.split))
def test_any_name_gives_a_working_slug(person, name):
    team = team_create(user=person("operator"), name=name)

    assert reverse("members", args=[team.slug]).startswith(f"/t/{team.slug}/")


@pytest.mark.parametrize(("who", "allowed"), BY_ROLE)
def test_admins_rename_invite_and_create_keys(client_as, team, who, allowed):
    client = client_as(who)

    client.post(url("team-settings"), {"name": "<b>Acme</b> 研究"})
    client.post(url("members"), {"email": "new@example.com", "role": "admin"})
    client.post(url("keys"), {"name": "CI", "scopes": ["sessions"]})

    assert actions(team) == (["team.renamed", "invitation.created", "key.created"] if allowed else [])
    log = client.get(url("audit")).text
    assert ("&lt;b&gt;Acme&lt;/b&gt; 研究" in log) == allowed
    assert "<b>" not in log


@pytest.mark.parametrize(
    ("email", "role", "message"),
    [("new@example.com", "owner", "valid choice"), ("MEMBER@example.com", "admin", "already in this team")],
)
def test_a_refused_invitation_keeps_what_was_typed(client_as, team, email, role, message):
    response = client_as("admin").post(url("members"), {"email": email, "role": role})

    assert message in response.text
    assert f'value="{email}"' in response.text
    assert not team.links.exists()


def test_an_invitation_is_shown_once_and_can_be_revoked(client_as, team, client):
    admin = client_as("admin")
    page = admin.post(url("members"), {"email": "new@example.com", "role": "member"}).text
    [link] = re.findall(r"/link/\w+", page)
    assert link not in admin.get(url("members")).text
    assert "new@example.com" not in client_as("member").get(url("members")).text
    assert client.get(link).status_code == 200

    admin.post(url("link-revoke", team.links.get().pk))

    assert client.get(link).status_code == 404


def test_another_teams_ids_are_not_found(client_as, actor_as, team, seat, api_client):
    invitation_create(actor=actor_as("admin"), email="new@example.com", role="member")
    ids = {"link-revoke": team.links.get().pk, "key-revoke": api_client().key.pk}
    ids |= dict.fromkeys(["member", "member-remove", "member-reset"], seat("member").pk)
    outsider = client_as("outsider")

    replies = [outsider.post(reverse(name, args=["other", pk]), {"role": "admin"}) for name, pk in ids.items()]

    assert {reply.status_code for reply in replies} == {404}


@pytest.mark.parametrize(
    ("who", "whom", "role", "after"),
    [
        ("owner", "member", "owner", "owner"),
        ("admin", "member", "admin", "admin"),
        ("admin", "admin", "member", "member"),
        ("admin", "admin", "owner", "admin"),
        ("admin", "owner", "member", "owner"),
        ("member", "member", "admin", "member"),
        ("owner", "owner", "admin", "owner"),
    ],
)
def test_roles_change_within_the_changers_own(client_as, seat, who, whom, role, after):
    client_as(who).post(url("member", seat(whom).pk), {"role": role})

    assert seat(whom).role == after


@pytest.mark.parametrize(("who", "leaves"), [("owner", False), ("admin", True), ("member", True)])
def test_everyone_but_the_last_owner_can_leave(client_as, seat, who, leaves):
    page = client_as(who).post(url("team-leave"), follow=True).text

    assert (seat(who) is None) == leaves
    assert ("You have left Acme" if leaves else "A team needs an owner") in page


def test_removal_ends_access_at_once_and_lists_their_keys(
    client_as, actor_as, team, seat, hints, django_capture_on_commit_callbacks
):
    removed, admin, heard = client_as("admin"), actor_as("admin"), []
    key_create(actor=admin, name="Their laptop", scopes=["sessions"])
    key_create(actor=actor_as("owner"), name="Nightly build", scopes=["sessions"])

    def listen(team_id, user_id, **_):
        heard.append((team_id, user_id))

    member_removed.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        page = client_as("owner").post(url("member-remove", seat("admin").pk), follow=True).text

    assert removed.get(url("members")).status_code == 404
    assert heard == [(team.pk, admin.user.pk)]
    assert (feed.access_topic(team.pk), {"type": "access"}) in hints
    assert "Their laptop" in page
    assert "Nightly build" not in page


def test_a_key_is_shown_once_stored_hashed_and_revocable(client_as, team, hints, django_capture_on_commit_callbacks):
    admin = client_as("admin")
    page = admin.post(url("keys"), {"name": "CI", "scopes": ["config"], "lifetime": "30"}).text
    [secret] = set(re.findall(r"rtn_key_\w+", page))
    assert f"RETINUE_TEAM=acme RETINUE_API_KEY={secret}" in page
    assert "Never used" in page

    key = key_authenticate(secret)

    assert (key.scopes, (key.expires_at - timezone.now()).days) == (["config"], 29)
    later = admin.get(url("keys")).text
    assert "Last used" in later
    assert secret not in later + serializers.serialize("json", [key, *AuditEntry.unscoped.all()])

    with django_capture_on_commit_callbacks(execute=True):
        admin.post(url("key-revoke", key.pk))

    assert key_authenticate(secret) is None
    assert hints == [(feed.access_topic(team.pk), {"type": "access"})]


def test_a_key_needs_a_scope(client_as, team):
    assert "at least one scope" in client_as("admin").post(url("keys"), {"name": "CI"}).text
    assert not ApiKey.objects.of(team.pk).exists()


def test_the_audit_log_is_paged_newest_first(client_as, actor_as):
    actor = actor_as("admin")
    for number in range(40):
        audit.record(actor=actor, action="thing.changed", target=f"item-{number}")
    audit.record(actor=actor_as("outsider"), action="thing.changed", target="item-99")
    admin = client_as("admin")

    text = "".join(admin.get(url("audit"), {"page": page}).text for page in (1, 2))

    assert re.findall(r"item-(\d+)", text) == [str(number) for number in reversed(range(40))]


@pytest.mark.parametrize("name", ["members", "keys", "audit"])
def test_lists_take_no_more_queries_as_they_grow(client_as, actor_as, team, name):
    admin, counts = client_as("admin"), []
    admin.get(url(name))
    for number in range(3):
        create_person(f"extra{number}", team=team, role="admin")
        key_create(actor=actor_as(f"extra{number}"), name="CI", scopes=["config"])
        invitation_create(actor=actor_as(f"extra{number}"), email=f"new{number}@example.com", role="member")
        with CaptureQueriesContext(connection) as queries:
            admin.get(url(name))
        counts.append(len(queries))

    assert len(set(counts)) == 1
