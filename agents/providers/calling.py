from collections.abc import Callable

from agents.llm.client import complete
from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.messages import Delta, Reply, Request
from agents.providers.accounts import Account
from agents.providers.logins import refresh
from retinue.core.database import release_connection
from retinue.core.interrupt import Interrupt


def call_model(
    team_id: int,
    account: Account,
    name: str,
    request: Request,
    *,
    on_delta: Callable[[list[Delta]], None],
    interrupt: Interrupt | None,
) -> Reply:
    """Call with a live credential: a subscription's token is renewed ahead of its end, or once when it is refused."""
    renew = refresh.is_due(account)
    while True:
        if renew:
            account = refresh.refreshed(team_id, account, interrupt)
        release_connection()
        try:
            return complete(account.endpoint(name), request, on_delta=on_delta, interrupt=interrupt)
        except ModelFailure as failure:
            if failure.kind is FailureKind.DEAD_KEY and account.secret.refresh_token and not renew:
                renew = True
            elif failure.kind in (FailureKind.DEAD_KEY, FailureKind.PLAN_EXHAUSTED):
                raise ModelFailure(failure.kind, f"{str(failure).rstrip('.')}. {_whose(account)}") from None
            else:
                raise


def _whose(account: Account) -> str:
    if account.kind == "team":
        return "This is the team's own account, which admins manage on the Models tab."
    return "This is the platform's account, which the operator manages."
