import logging
import threading
from typing import Any

from django.db import connection

from agents.llm.failures import ModelFailure
from agents.llm.messages import Request, Stop, UserMessage
from agents.usage.budgets import BudgetSpent
from retinue.core import feed
from retinue.core.interrupt import Interrupted
from retinue.core.text import storable
from runners.extensions.viewing import said_in
from runners.loop.interface import Call, Extension
from runners.sessions.aside import ask_aside
from runners.sessions.models import Session
from runners.sessions.services import title_of
from teams.scrubbing import scrubbed, without_private

logger = logging.getLogger(__name__)

ASKED = "title.asked"
SYSTEM = (
    "Name the task in the message for a list of tasks: three to seven words, in its own language. "
    "Reply with the name alone, and do not do the task."
)
SHORT = 60
EXCERPT = 2000
MAX_OUTPUT_TOKENS = 300
SECONDS = 60


class SessionTitle(Extension):
    """Asks only after the model's first reply, so the call is never ahead of it in a server's queue or on a budget."""

    _weighed = False

    def before_tool(self, call: Call[Any]) -> None:
        self._begin()

    def before_finish(self, answer: str) -> None:
        self._begin()

    def _begin(self) -> None:
        session = self.session
        if self._weighed or session.records(ASKED):
            return
        self._weighed = True
        task = next(iter(said_in(session.messages)), "")
        if needs_title(without_private(task)):
            session.record(ASKED, {}, internal=True)
            arguments = (session.team_id, session.id, task)
            threading.Thread(target=_name_aside, args=arguments, name="title", daemon=True).start()


def needs_title(task: str) -> bool:
    first, _, rest = (part.strip() for part in task.strip().partition("\n"))
    reads_as_title = len(first.split()) >= 3 and first[0].isalnum() and not first.endswith((":", ","))
    return len(first) > SHORT or bool(rest and not reads_as_title)


def _name_aside(team_id: int, session_id: str, task: str) -> None:
    try:
        _name(team_id, session_id, task)
    except (ModelFailure, BudgetSpent, Interrupted, Session.DoesNotExist) as failure:
        logger.info("Session %s keeps its first line as its title: %r", session_id, failure)
    except Exception:
        logger.exception("Session %s could not be given a title.", session_id)
    finally:
        connection.close()


def _name(team_id: int, session_id: str, task: str) -> None:
    session = Session.objects.of(team_id).get(pk=session_id)
    excerpt = UserMessage(text=scrubbed(task, team_id=team_id)[:EXCERPT])
    request = Request(system=SYSTEM, messages=(excerpt,), max_output_tokens=MAX_OUTPUT_TOKENS)
    reply = ask_aside(session, request, purpose="title", seconds=SECONDS)
    text = storable(reply.message.text).strip().removeprefix("Title:").strip("\"'“”`*#. \n")
    # More than a short line is an attempt at the task, not its name.
    if reply.stop == Stop.DONE and "\n" not in text and len(text) <= 2 * SHORT and (title := title_of(text, team_id)):
        Session.objects.of(team_id).filter(pk=session_id).update(title=title)
        feed.publish_on_commit(session.topic, {"type": "changed"})
