from collections.abc import Callable

from agents.llm.client import complete
from agents.llm.messages import Delta, Reply, Request
from agents.providers.accounts import Account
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
    release_connection()
    return complete(account.endpoint(name), request, on_delta=on_delta, interrupt=interrupt)
