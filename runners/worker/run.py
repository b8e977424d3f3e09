"""One stretch of a session's work, from taking its lease to releasing it."""

import logging
import threading

from django.db import DatabaseError

from retinue.core.interrupt import Interrupt, Interrupted
from runners.loop.loop import Loop
from runners.loop.view import ExtensionMissing, View, load_extensions
from runners.sessions import events
from runners.sessions.journal import Journal, LeaseLost, Rest
from runners.sessions.models import Session
from runners.sessions.states import Status
from runners.workspaces.pool import WorkspacePool

logger = logging.getLogger(__name__)

UNEXPECTED = "Retinue met an unexpected error; the server's log has the cause. Send a message to try again."
MOVED = "The machine that held your workspace was lost. Its files and processes are gone."


class Run:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.generation = session.lease_generation
        self.interrupt = Interrupt()

    def carry_out(self, *, workspaces: WorkspacePool, stopping: threading.Event, moved: bool) -> None:
        try:
            journal = Journal(self.session)
            journal.add(events.StatusChanged(status=Status.RUNNING))
            if moved:
                journal.add(events.Recorded(kind="workspace.moved", text=MOVED))
            rest = self._work(journal, workspaces, stopping)
            journal.release(rest)
        except LeaseLost:
            logger.info("Session %s was deleted or taken over.", self.session.pk)
        except DatabaseError:
            logger.exception("Session %s cannot be saved. It resumes when its lease lapses.", self.session.pk)
        else:
            if self.session.status == Status.CANCELLED and not self.session.parent_id:
                workspaces.stop(self.session.workspace_id)

    def _work(self, journal: Journal, workspaces: WorkspacePool, stopping: threading.Event) -> Rest:
        session = self.session
        try:
            view = View(journal, self.interrupt)
            extensions = load_extensions(view)
            mounts = [mount for extension in extensions for mount in extension.mounts()]
            with workspaces.use(team_id=session.team_id, workspace_id=session.workspace_id, mounts=mounts) as sandbox:
                view.sandbox = sandbox
                return Loop(journal, view, extensions).run(stopping=stopping)
        except Interrupted:
            # Releasing the lease finds out why: a cancel in the inbox, or a lease that is no longer ours.
            return Rest(Status.QUEUED)
        except ExtensionMissing as missing:
            return Rest(Status.FAILED, error=str(missing))
        except (LeaseLost, DatabaseError):
            raise
        except Exception:
            logger.exception("Session %s failed.", session.pk)
            return Rest(Status.FAILED, error=UNEXPECTED)
