"""Small jobs about a session, such as its title, that a low-tier model does outside the loop."""

import threading

from agents.llm.messages import Reply, Request, ThinkingLevel
from agents.providers.choice import ModelChoice
from agents.providers.selection import model_resolve
from agents.usage.metering import Payer, metered_call
from retinue.core.interrupt import Interrupt
from runners.sessions.models import Session


def ask_aside(session: Session, request: Request, *, purpose: str, seconds: float) -> Reply:
    """One call, charged to the session. Raises ModelFailure, BudgetSpent, or Interrupted once the time is up."""
    own = ModelChoice.model_validate(session.model_choice)
    low = model_resolve(team_id=session.team_id, wanted="low", parent=own).choice
    interrupt = Interrupt()
    deadline = threading.Timer(seconds, interrupt.fire)
    deadline.daemon = True
    deadline.start()
    try:
        return metered_call(
            payer=Payer(session.team_id, session.pk, session.root_id, session.starter_id, "", purpose),
            model=low.model_copy(update={"thinking": ThinkingLevel.OFF}),
            request=request,
            interrupt=interrupt,
        ).reply
    finally:
        deadline.cancel()
