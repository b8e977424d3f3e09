import pytest

from agents.rules.models import Network
from agents.rules.services import network_set, rules_stored
from retinue.core.errors import Forbidden
from teams.models import Membership


def test_an_admin_who_is_demoted_during_the_request_changes_no_rule(team, actor_as):
    admin = actor_as("admin")
    Membership.objects.of(team.pk).filter(user=admin.user).update(role="member")

    with pytest.raises(Forbidden):
        network_set(actor=admin, network=Network.PUBLIC)

    assert rules_stored(team.pk).network == Network.ASK
