"""Ends a session that has run away, and paces one whose provider is failing."""

import random

from django.conf import settings

from agents.llm.failures import FailureKind, ModelFailure
from runners.sessions.history import History
from runners.sessions.journal import Journal, Rest
from runners.sessions.states import Status

MAX_REPEATED_FAILURES = 5
MAX_RETRIES = 10
MAX_BACKOFF_SECONDS = 60
MAX_RETRY_AFTER_SECONDS = 6 * 60 * 60


def reason_to_stop(journal: Journal) -> str | None:
    """Each limit counts from the last message, so that a person can always let the session go on.

    The reason gives no figure: team keys read it too, and limits are not theirs to know.
    """
    history, session = journal.history, journal.session
    max_turns = min(session.turn_limit or settings.RETINUE_MAX_TURNS, settings.RETINUE_MAX_TURNS)
    max_minutes = min(session.minute_limit or settings.RETINUE_MAX_MINUTES, settings.RETINUE_MAX_MINUTES)
    if history.last_turn:
        return history.last_turn.reason
    if history.repeated_failures >= MAX_REPEATED_FAILURES:
        fault = "made the same failing call" if history.reply and history.reply.message.calls else "gave an empty reply"
        return f"The agent {fault} {MAX_REPEATED_FAILURES} times in a row."
    if history.turns >= max_turns:
        return "The agent reached its limit of turns for one message."
    if journal.worked_seconds >= max_minutes * 60:
        return "The agent reached its limit of minutes for one message."
    return None


def stopped(reason: str) -> Rest:
    return Rest(Status.FAILED, error=f"{reason} Send a message to let it go on.")


def retry_delay(failure: ModelFailure, history: History) -> float | None:
    """How many seconds to wait before this retry, or None if there should be none."""
    attempt = history.retries + 1
    if failure.kind == FailureKind.OVERFLOW and not (history.overflowed and history.retries) and attempt <= MAX_RETRIES:
        return 0  # extensions get a chance to shorten the request, and another each time that they do
    if not failure.transient or attempt > MAX_RETRIES:
        return None
    backoff = min(2.0 ** (attempt - 2), MAX_BACKOFF_SECONDS) * random.uniform(0.75, 1)
    return min(max(backoff, failure.retry_after or 0), MAX_RETRY_AFTER_SECONDS)
