"""One stretch of a session's work, from taking its lease to releasing it."""

import logging
import threading
from contextlib import suppress
from functools import partial

from django.db import DatabaseError, DataError, IntegrityError, InterfaceError

from retinue.core.interrupt import Interrupt, Interrupted
from runners.checkpoints.inside import WorkspaceFault
from runners.checkpoints.keeper import Fittings, Keeper
from runners.egress import proxy
from runners.egress.gate import gate_of
from runners.loop.loop import Loop
from runners.loop.view import ExtensionMissing, View, load_extensions
from runners.sessions import events
from runners.sessions.journal import Journal, LeaseLost, Rest
from runners.sessions.models import Session
from runners.sessions.states import Status

logger = logging.getLogger(__name__)

UNEXPECTED = "Retinue met an unexpected error; the server's log has the cause. Send a message to try again."
UNREADABLE = "Part of this session's log cannot be read. Download its changes, and start a new session."


class Run:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.generation = session.lease_generation
        self.interrupt = Interrupt()

    def carry_out(self, *, keeper: Keeper, stopping: threading.Event) -> None:
        try:
            journal = Journal(self.session)
            journal.add(events.StatusChanged(status=Status.RUNNING))
            rest = self._work(journal, keeper, stopping) if journal.is_whole else Rest(Status.FAILED, error=UNREADABLE)
            journal.release(rest)
            logger.info("The session is %s.", self.session.status)
        except LeaseLost:
            logger.info("Session %s was deleted or taken over.", self.session.pk)
        except Exception as error:
            if isinstance(error, DatabaseError | InterfaceError) and not isinstance(error, DataError | IntegrityError):
                logger.exception("Session %s cannot be saved. It resumes when its lease lapses.", self.session.pk)
            else:
                logger.exception("Session %s made a step that cannot be stored.", self.session.pk)
                self._fail_as_stored()

    def _fail_as_stored(self) -> None:
        """Left to its lease, it would make the same step, and pay for the same model call, again and again."""
        held = Session.objects.of(self.session.team_id).filter(pk=self.session.pk, lease_generation=self.generation)
        if stored := held.first():
            with suppress(LeaseLost):
                Journal(stored).release(Rest(Status.FAILED, error=UNEXPECTED))

    def _work(self, journal: Journal, keeper: Keeper, stopping: threading.Event) -> Rest:
        session = self.session
        try:
            view = View(journal, self.interrupt)
            extensions = load_extensions(view)
            mounts = [mount for extension in extensions for mount in extension.mounts()]
            # Taken first, so that the transcript shows the workspace's progress under the message that caused it.
            if journal.take_mail():
                return Rest(Status.CANCELLED)
            fittings = Fittings(mounts, partial(proxy.serve, gate_of(view)))
            with keeper.use(journal, self.interrupt, fittings) as workspace:
                view.sandbox, view.checkpoint = workspace.sandbox, workspace.save
                return Loop(journal, view, extensions).run(stopping=stopping)
        except Interrupted:
            # Releasing the lease finds out why: a cancel in the inbox, or a lease that is no longer ours.
            return Rest(Status.QUEUED)
        except (ExtensionMissing, WorkspaceFault) as fault:
            return Rest(Status.FAILED, error=str(fault))
        except LeaseLost, DatabaseError:
            raise
        except Exception:
            logger.exception("Session %s failed.", session.pk)
            return Rest(Status.FAILED, error=UNEXPECTED)
