"""Small jobs about a session, such as its title, that a low-tier model does outside the loop."""

import threading

from django.db.models import F

from agents.llm.messages import Reply, Request, ThinkingLevel
from agents.providers.choice import ModelChoice
from agents.providers.selection import model_resolve
from agents.usage.metering import Payer, metered_call
from retinue.core import feed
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
        metered = metered_call(
            payer=Payer(session.team_id, session.pk, session.root_id, session.starter_id, "", purpose),
            model=low.model_copy(update={"thinking": ThinkingLevel.OFF}),
            request=request,
            interrupt=interrupt,
        )
    finally:
        deadline.cancel()
    total = None if metered.cost is None else F("aside_cost") + metered.cost
    Session.objects.of(session.team_id).filter(pk=session.pk).update(aside_cost=total)
    feed.publish_on_commit(session.topic, {"type": "changed"})
    return metered.reply
