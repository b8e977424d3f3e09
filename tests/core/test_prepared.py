from datetime import timedelta

import pytest
from django.utils import timezone

from retinue.core import prepared
from teams.models import Membership, Team


def members_of(team_id, joined_before):
    return Membership.objects.of(team_id).filter(created_at__lt=joined_before).select_related("user").order_by("role")


def test_each_call_gets_the_rows_of_its_own_values(team, other_team):
    later, earlier = timezone.now() + timedelta(minutes=1), timezone.now() - timedelta(minutes=1)

    for values in [(team.pk, later), (other_team.pk, later), (team.pk, earlier)]:
        rows, expected = prepared.fetch(members_of, *values), members_of(*values)

        assert [(row.user.email, row.created_at) for row in rows] == [
            (row.user.email, row.created_at) for row in expected
        ]


def test_a_value_stays_a_value(team):
    assert prepared.fetch_one(lambda slug: Team.objects.filter(slug=slug), "' OR ''='%s") is None


def test_a_query_that_would_remember_one_team_is_refused(team):
    with pytest.raises(TypeError, match="Pass it as an argument"):
        prepared.fetch(lambda: Membership.objects.of(team.pk))


def test_an_update_changes_only_the_rows_that_match(team, other_team):
    assert prepared.update(Team, where={"id": team.pk, "slug": "other"}, values={"name": "Neither"}) == 0
    assert prepared.update(Team, where={"id": team.pk, "slug": "acme"}, values={"name": "Renamed"}) == 1

    assert sorted(Team.objects.values_list("name", flat=True)) == ["Other", "Renamed"]
