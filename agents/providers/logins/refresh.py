"""A refresh token works once, so one worker claims the refresh and the others wait for what it saves."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.llm.failures import FailureKind, ModelFailure
from agents.providers.accounts import Account
from agents.providers.logins import oauth
from agents.providers.logins.flows import FLOWS
from agents.providers.models import TeamCredential
from agents.providers.selection import account_for
from agents.providers.setup import changing_team, setup_for
from retinue.core.database import release_connection
from retinue.core.interrupt import Interrupt

AHEAD = timedelta(minutes=2)
WAIT_SECONDS = 0.1


def is_due(account: Account) -> bool:
    secret = account.secret
    return bool(secret.refresh_token and secret.expires_at and secret.expires_at - AHEAD <= timezone.now())


def refreshed(team_id: int, stale: Account, interrupt: Interrupt | None) -> Account:
    """The account with tokens newer than `stale`'s."""
    assert stale.credential_id is not None
    row = TeamCredential.objects.of(team_id).filter(pk=stale.credential_id, generation=stale.generation)
    while True:
        current = account_for(setup_for(team_id), stale.provider.id, "team")
        if (current.credential_id, current.generation) != (stale.credential_id, stale.generation):
            return current
        now = timezone.now()
        if row.exclude(refreshing_until__gt=now).update(refreshing_until=now + oauth.CLAIM):
            _refresh(team_id, stale, row)
        else:
            release_connection()
            (interrupt or Interrupt()).sleep(WAIT_SECONDS)


def _refresh(team_id: int, stale: Account, row: QuerySet[TeamCredential]) -> None:
    credential = TeamCredential(team_id=team_id, provider=stale.provider.id)
    try:
        # Never interrupted: an answer that was dropped would take the only valid refresh token with it.
        secret = oauth.run(FLOWS[stale.provider.id].refresh(stale.secret))
    except oauth.TryLater as problem:
        row.update(refreshing_until=None)
        raise ModelFailure(
            FailureKind.CONNECTION, f"Renewing the {stale.provider.label} sign-in failed. {problem}"
        ) from None
    except oauth.Refused:
        secret = None
    with changing_team(team_id):
        row_changes = {"generation": stale.generation + 1, "refreshing_until": None, "signed_out": secret is None}
        credential.seal((secret or stale.secret).model_dump_json())
        row.update(sealed=credential.sealed, **row_changes)
