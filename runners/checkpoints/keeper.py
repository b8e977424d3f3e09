"""Makes a runner's workspaces outlast its disk: restores the missing, saves the changed and removes the idle."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from weakref import WeakValueDictionary

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from retinue.core.database import release_connection
from retinue.core.interrupt import Interrupt
from retinue.core.turns import Turns
from runners.checkpoints import saving
from runners.checkpoints.inside import WorkspaceFault
from runners.checkpoints.models import Origin
from runners.checkpoints.origins import origin_of
from runners.checkpoints.preparing import Preparation
from runners.sandbox import Mount, Sandbox, SandboxError
from runners.sandbox.bridge import Proxy
from runners.sessions.journal import Journal, LeaseLost
from runners.sessions.models import Session
from runners.sessions.states import Status
from runners.workspaces.pool import WorkspacePool

logger = logging.getLogger(__name__)

# With the timer's own period, this stays under a minute.
SAVE_SECONDS = 50
_SAVES_AT_ONCE = 4
# A save that takes longer goes on by itself, so that no workspace can hold up the others'.
SLOW_SAVE_SECONDS = 3
# Hundreds of sessions may end together. Each save takes memory, and more at once than this would be no faster.
_saves = Turns(_SAVES_AT_ONCE + (os.process_cpu_count() or 1), seconds=0.5)


@dataclass(frozen=True)
class Fittings:
    """What a session's sandbox needs before its first command, which may be the set-up script."""

    mounts: Sequence[Mount] = ()
    proxy: Proxy | None = None


@dataclass(eq=False)
class _Shared:
    """What the sessions that use one workspace have in common."""

    lock: threading.Lock = field(default_factory=threading.Lock)  # held to fill, save or remove it
    saved_at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, eq=False)
class OpenWorkspace:
    session: Session
    sandbox: Sandbox
    base: str
    files: Path
    shared: _Shared

    def save(self) -> bool:
        """Take a checkpoint, and return whether it was stored."""
        release_connection()
        with self.shared.lock:
            return self.save_locked()

    def save_locked(self) -> bool:
        self.shared.saved_at = time.monotonic()
        session = self.session
        if not self.base and _is_empty(self.files) and not saving.checkpoint_of(session.team_id, session.root_id):
            return True
        release_connection()
        _saves.take(self)
        try:
            return saving.save(session, self.sandbox, base=self.base)
        finally:
            _saves.pass_on(self)


class Keeper:
    def __init__(self, pool: WorkspacePool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._shared: WeakValueDictionary[str, _Shared] = WeakValueDictionary()
        self._open: set[OpenWorkspace] = set()

    @contextmanager
    def use(self, journal: Journal, interrupt: Interrupt, fittings: Fittings) -> Iterator[OpenWorkspace]:
        """Yield the session's workspace, filled first if it is not here, which may raise WorkspaceFault.

        It is saved when the block ends, so whoever then sees the session at rest also sees its changes.
        """
        session = journal.session
        shared = self._shared_by(session.workspace_id)
        with ExitStack() as stack:
            release_connection()
            while not shared.lock.acquire(timeout=0.2):
                interrupt.check()
            try:
                origin = origin_of(session.team_id, session.root_id)
                is_restore = bool(session.parent_id or journal.history.prompt)
                if self._is_here(session.workspace_id) or not (origin or is_restore):
                    workspace = stack.enter_context(self._opened(session, origin, fittings))
                else:
                    workspace = self._fill(stack, journal, interrupt, origin, fittings, is_restore=is_restore)
            finally:
                shared.lock.release()
            self._open.add(workspace)
            stack.callback(self._open.remove, workspace)
            try:
                yield workspace
            except LeaseLost, DatabaseError:
                raise
            except Exception:
                workspace.save()
                raise
            journal.commit()
            workspace.save()

    def save_due(self) -> None:
        """Checkpoint the workspaces in which a session has been running for a while."""
        cutoff = time.monotonic() - SAVE_SECONDS
        free = (each for each in self._open.copy() if not each.shared.lock.locked())
        due = {each.shared: each for each in free if each.shared.saved_at <= cutoff}
        if due:
            with ThreadPoolExecutor(_SAVES_AT_ONCE, "checkpoint") as threads:
                list(threads.map(_save_on_own_thread, due.values()))

    def remove_idle(self, runner_id: str) -> None:
        cutoff = timezone.now() - timedelta(days=settings.RETINUE_WORKSPACE_DAYS)
        busy = Q(updated_at__gt=cutoff) | Q(status__in=(Status.QUEUED, Status.RUNNING))
        # Unscoped, because runners serve every team.
        in_use = Exists(Session.unscoped.filter(busy, root_id=OuterRef("pk")))
        idle = Session.unscoped.filter(~in_use, runner_id=runner_id, parent=None)
        for workspace_id in set(idle.values_list("workspace_id", flat=True)) & set(self._pool.workspace_ids()):
            shared = self._shared_by(workspace_id)
            with shared.lock:
                # Asked again, because a session that has woken meanwhile may be using it.
                root = idle.filter(workspace_id=workspace_id).first()
                if root and (not self._is_here(workspace_id) or self._save_closed(root)):
                    self.discard(workspace_id)

    def discard(self, workspace_id: str) -> None:
        self._pool.discard(workspace_id)
        self._unfinished(workspace_id).unlink(missing_ok=True)

    def _fill(
        self,
        stack: ExitStack,
        journal: Journal,
        interrupt: Interrupt,
        origin: Origin | None,
        fittings: Fittings,
        *,
        is_restore: bool,
    ) -> OpenWorkspace:
        session = journal.session
        self._pool.discard(session.workspace_id)
        self._unfinished(session.workspace_id).touch()
        preparation = Preparation(journal, interrupt, origin, is_restore=is_restore)
        try:
            preparation.place_base(self._pool.folder_of(session.workspace_id), self._pool.limits)
            workspace = stack.enter_context(self._opened(session, origin, fittings))
            preparation.fill(workspace.sandbox)
        except BaseException as error:
            self.discard(session.workspace_id)
            if isinstance(error, SandboxError | OSError):
                raise WorkspaceFault(getattr(error, "strerror", None) or str(error)) from error
            raise
        self._unfinished(session.workspace_id).unlink()
        return workspace

    @contextmanager
    def _opened(self, session: Session, origin: Origin | None, fittings: Fittings) -> Iterator[OpenWorkspace]:
        workspace_id, variables = session.workspace_id, origin.variables if origin else {}
        files = self._pool.folder_of(workspace_id) / "workspace"
        with self._pool.use(
            team_id=session.team_id, workspace_id=workspace_id, mounts=fittings.mounts, variables=variables
        ) as sandbox:
            sandbox.bridge.proxy = fittings.proxy
            yield OpenWorkspace(session, sandbox, origin.commit if origin else "", files, self._shared_by(workspace_id))

    def _save_closed(self, root: Session) -> bool:
        with self._opened(root, origin_of(root.team_id, root.pk), Fittings()) as workspace:
            return workspace.save_locked()

    def _is_here(self, workspace_id: str) -> bool:
        return self._pool.folder_of(workspace_id).exists() and not self._unfinished(workspace_id).exists()

    def _unfinished(self, workspace_id: str) -> Path:
        """Exists while the folder is being filled, so that a crash never leaves half a workspace in use."""
        return self._pool.folder_of(workspace_id).with_suffix(".unfinished")

    def _shared_by(self, workspace_id: str) -> _Shared:
        with self._lock:
            return self._shared.setdefault(workspace_id, _Shared())


def _save_on_own_thread(workspace: OpenWorkspace) -> None:
    def save() -> None:
        try:
            workspace.save()
        except Exception:
            logger.exception("The workspace of session %s was not saved.", workspace.session.root_id)
        finally:
            connection.close()

    thread = threading.Thread(target=save, name="checkpoint", daemon=True)
    thread.start()
    thread.join(SLOW_SAVE_SECONDS)


def _is_empty(folder: Path) -> bool:
    """The folder is a mount point, which a command cannot replace with a link."""
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError as error:
        return isinstance(error, FileNotFoundError)
