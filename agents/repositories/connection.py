"""A team's GitHub token."""

import re

from django.db import transaction

from agents.repositories.github_api import GitHubApi
from agents.repositories.models import GitHubConnection, Repository
from retinue.core.encryption import Unreadable
from retinue.core.errors import Conflict, Invalid
from retinue.core.text import storable
from teams import audit
from teams.access import Actor, Permission, lock_as

_TOKEN = re.compile(r"[!-~]{12,2000}")


def connection_of(team_id: int) -> GitHubConnection | None:
    return GitHubConnection.objects.of(team_id).first()


def team_token(team_id: int) -> str | None:
    connection = connection_of(team_id)
    try:
        return connection.unseal() if connection else None
    except Unreadable:
        raise Conflict("not_connected", "The team's GitHub token cannot be decrypted. Connect GitHub again.") from None


def session_token(team_id: int, repository: str) -> str | None:
    """A token may reach far more than the team should, so sessions get it only for what an admin has listed."""
    return team_token(team_id) if Repository.objects.of(team_id).filter(name=repository).exists() else None


def github_connect(*, actor: Actor, token: str) -> None:
    actor.require(Permission.CONFIGURE_AGENT)
    token = token.strip()
    if not _TOKEN.fullmatch(token):
        raise Invalid("That is not a GitHub token. Paste the token alone.", attr="token")
    login = storable(GitHubApi(token).login())
    with transaction.atomic():
        lock_as(actor, Permission.CONFIGURE_AGENT)
        connection = connection_of(actor.team_id) or GitHubConnection(team_id=actor.team_id)
        connection.login, connection.last_four = login, token[-4:]
        connection.seal(token)
        connection.save()
        audit.record(actor=actor, action="github.connected", target=login or "GitHub")


@transaction.atomic
def github_disconnect(*, actor: Actor) -> None:
    lock_as(actor, Permission.CONFIGURE_AGENT)
    if connection := connection_of(actor.team_id):
        connection.delete()
        audit.record(actor=actor, action="github.disconnected", target=connection.login or "GitHub")
