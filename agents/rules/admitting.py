"""How a request from the server meets a team's network rules."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from agents.rules.hosts import canonical
from agents.rules.models import Network
from agents.rules.services import rules_stored
from retinue.core.errors import Invalid
from teams.access import Actor, Permission

# Given a URL, raises a Refusal if it may not be requested.
Admit = Callable[[str], Awaitable[None]]


def admit_for_admin(actor: Actor) -> Admit:
    """For trying out a setting. Where the rule is to ask a person, this admin is that person."""
    actor.require(Permission.CONFIGURE_AGENT)
    rules = rules_stored(actor.team_id)

    async def admit(url: str) -> None:
        host = canonical(urlsplit(url).hostname or "")
        if rules.network == Network.LISTED and not rules.allows(host):
            raise Invalid(f"{host} is not among the hosts that this team allows. List it under Settings, Rules.")

    return admit
