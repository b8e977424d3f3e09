"""How a job ended. That goes to its session's inbox too, since the sandbox may be gone by the next run."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.db import DatabaseError, connection

from retinue.core.errors import NotFound
from retinue.core.schema import Frozen
from runners.extensions.viewing import row_of
from runners.extensions.workspace.outcomes import explain, output_text
from runners.loop.interface import SessionView
from runners.sandbox import Ending, Limits, Outcome
from runners.sessions import inbox
from runners.sessions.events import Recorded
from runners.sessions.models import Session

logger = logging.getLogger(__name__)

POSTED = "job.outcome"

# A job's end is noticed on the event loop, which must not wait for the database.
_postman = ThreadPoolExecutor(1, "job-endings")


class End(Frozen):
    reason: str
    exit_code: int | None = None
    output: str = ""


LOST = End(reason="Its sandbox was stopped, so its outcome is unknown. Files are kept.")


def worded(outcome: Outcome, limits: Limits) -> End:
    if outcome.exit_code is None and outcome.ending in (Ending.STOPPED, Ending.LOST):
        return LOST
    reason = "It was stopped." if outcome.ending is Ending.STOPPED else explain(outcome, limits, 0)
    return End(reason=reason, exit_code=outcome.exit_code, output=output_text(outcome))


def end_of(session: SessionView, key: str) -> End | None:
    """None while it runs. This makes no query and no call to the sandbox."""
    if job := session.sandbox.jobs.get(key):
        return worded(job.end.result(), session.sandbox.limits) if job.end.done() else None
    posted = (End.model_validate(each.data["end"]) for each in session.records(POSTED) if each.data["key"] == key)
    return next(posted, LOST)


def post_when_ended(session: SessionView, key: str) -> None:
    row, limits = row_of(session), session.sandbox.limits
    session.sandbox.jobs[key].end.add_done_callback(
        lambda end: _postman.submit(_post, row, key, worded(end.result(), limits))
    )


def _post(row: Session, key: str, end: End) -> None:
    if end == LOST:
        return
    try:
        inbox.send_news(row, Recorded(kind=POSTED, data={"key": key, "end": end.model_dump()}, internal=True))
    except (NotFound, DatabaseError) as error:
        logger.info("The end of job %s was not stored: %r", key, error)
    finally:
        connection.close()
