from functools import partial

import pytest

from retinue.core.errors import Conflict, Forbidden, NotFound, Refusal
from teams.accounts import account_draft, reset_complete, reset_create, setup_complete
from teams.invitations import invitation_accept, invitation_create
from teams.keys import key_create
from teams.links import link_find, setup_link_create
from teams.members import member_leave, member_remove, member_set_role
from teams.models import Membership, User
from tests.fixtures.teams import PASSWORD, at_once


def find(url):
    return link_find(url.rpartition("/")[2])


def draft(email):
    return account_draft(email=email, name="New", password=PASSWORD)


def refused(results):
    return [type(result) for result in results if isinstance(result, Refusal)]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("how", ["leave", "remove", "demote"])
def test_two_owners_cannot_both_go(team, actor_as, how):
    owners = Membership.objects.of(team.pk).filter(role="owner")
    Membership.objects.of(team.pk).filter(role="admin").update(role="owner")

    def go(actor):
        other = owners.exclude(user=actor.user).get().pk
        return {
            "leave": partial(member_leave, actor=actor),
            "remove": partial(member_remove, actor=actor, membership_id=other),
            "demote": partial(member_set_role, actor=actor, membership_id=other, role="member"),
        }[how]

    results = at_once(go(actor_as("owner")), go(actor_as("admin")))

    assert refused(results) == [{"leave": Conflict, "remove": NotFound, "demote": Forbidden}[how]]
    assert owners.count() == 1


@pytest.mark.django_db(transaction=True)
def test_the_setup_link_makes_one_operator():
    link = find(setup_link_create())

    results = at_once(
        *(partial(setup_complete, link=link, user=draft(f"{n}@example.com"), team_name="Acme") for n in range(3))
    )

    assert refused(results) == [NotFound, NotFound]
    assert User.objects.get().is_operator


@pytest.mark.django_db(transaction=True)
def test_an_invitation_is_used_once(team, actor_as):
    link = find(invitation_create(actor=actor_as("admin"), email="new@example.com", role="member"))

    results = at_once(*(partial(invitation_accept, link=link, user=draft(link.email)) for _ in range(3)))

    assert refused(results) == [NotFound, NotFound]
    assert Membership.objects.of(team.pk).count() == 4


def test_an_invitation_cannot_overwrite_an_account_made_meanwhile(team, actor_as, person):
    link = find(invitation_create(actor=actor_as("admin"), email="late@example.com", role="member"))
    existing = person("late")

    with pytest.raises(Conflict):
        invitation_accept(link=link, user=draft(link.email))

    assert User.objects.get(email=link.email).password == existing.password
    assert team.links.get() == link


def test_a_request_in_flight_cannot_carry_a_reset_account_into_another_team(team, actor_as, person):
    member = person("member")
    invitation = find(invitation_create(actor=actor_as("outsider"), email=member.email, role="owner"))
    _, url = reset_create(actor=actor_as("admin"), membership_id=member.memberships.get().pk)
    reset_complete(link=find(url), password="the admin knows this one")

    with pytest.raises(NotFound):
        invitation_accept(link=invitation, user=member)


def test_a_request_in_flight_has_only_the_role_that_is_left(team, actor_as):
    admin = actor_as("admin")
    member_set_role(actor=actor_as("owner"), membership_id=admin.user.memberships.get().pk, role="member")

    with pytest.raises(Forbidden):
        key_create(actor=admin, name="parting gift", scopes=["sessions"])
