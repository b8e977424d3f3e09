"""A runner: one worker process, with its data folder, its workspaces and the sessions that it holds."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.module_loading import import_string

from retinue.core import logs
from retinue.core.batching import batches_by_size
from retinue.core.ids import new_id
from runners.checkpoints.keeper import Keeper
from runners.sandbox import Limits
from runners.sessions import scheduling
from runners.sessions.models import Mail, Session
from runners.sessions.states import ENDED, Status
from runners.worker import capabilities
from runners.worker.contact import Contact
from runners.worker.models import Runner
from runners.worker.run import Run
from runners.worker.timer import Timer
from runners.workspaces.pool import WorkspacePool

# How long a step in progress may take to end once the worker is told to stop.
HANDOVER_SECONDS = 5


class LocalRunner:
    """The caller holds the lock on the data folder. Queries here are unscoped because runners serve every team."""

    current: LocalRunner

    def __init__(self) -> None:
        self.id = _runner_id(settings.RETINUE_DATA_DIR / "runner-id")
        self.lacking = capabilities.probe()
        self.workspaces = WorkspacePool(
            settings.RETINUE_DATA_DIR / "workspaces",
            limits=Limits(**settings.RETINUE_SANDBOX_LIMITS),
            toolchains=settings.RETINUE_TOOLCHAINS,
            hidden=[settings.RETINUE_DATA_DIR],
            sandboxes_per_team=settings.RETINUE_TEAM_CONCURRENCY,
        )
        self.keeper = Keeper(self.workspaces)
        self._runs: set[Run] = set()
        self._cancellable: set[str] = set()  # sessions that may have left processes running
        self._stopping = threading.Event()
        self._contact = Contact()

    @contextmanager
    def serving(self) -> Iterator[None]:
        LocalRunner.current = self
        self._beat()
        scheduling.requeue_orphans(self.id)
        timer = Timer()
        timer.every(0.25, self._interrupt_ended_runs)
        timer.every(0.5, self._start_due_sessions)
        timer.every(0.5, self._stop_what_the_cancelled_left)
        timer.every(settings.RETINUE_LEASE_SECONDS / 5, self._beat, urgent=True)
        timer.every(30, self._discard_stray_workspaces)
        timer.every(2, self.keeper.save_due)
        timer.every(3600, self.remove_idle_workspaces)
        for path, seconds in settings.RETINUE_HOUSEKEEPING.items():
            timer.every(seconds, import_string(path))
        with closing(self.workspaces):
            try:
                yield
            finally:
                timer.stop()

    def run_next(self) -> None:
        if self._stopping.is_set():
            return
        session = scheduling.claim_next(self.id, take_over=self._contact.is_steady)
        if session is None:
            return
        run = Run(session)
        self._runs.add(run)
        try:
            with logs.about(team_id=session.team_id, session_id=session.pk):
                run.carry_out(keeper=self.keeper, stopping=self._stopping)
        finally:
            self._runs.remove(run)
        if session.parent_id or session.status not in (Status.COMPLETED, Status.FAILED):
            self._cancellable.update((session.pk, session.root_id))
        if session.status == Status.CANCELLED:
            self._stop_what_the_cancelled_left()
        self._fill_slots(most=1)

    def hand_over(self) -> None:
        """Take no more sessions, and leave each one queued at its next step."""
        self._stopping.set()
        deadline = time.monotonic() + HANDOVER_SECONDS
        while self._runs and time.monotonic() < deadline:
            time.sleep(0.02)
        for run in self._runs.copy():
            run.interrupt.fire()

    def remove_idle_workspaces(self) -> None:
        self.keeper.remove_idle(self.id)

    def _beat(self) -> None:
        Runner(id=self.id, seen_at=timezone.now(), lacking=self.lacking).save()
        if runs := self._runs.copy():
            scheduling.renew(self.id, [run.session.pk for run in runs])
        self._contact.note_beat()
        # Only after the leases: a runner that cannot renew them must let its commands die.
        self.workspaces.renew()

    def _interrupt_ended_runs(self) -> None:
        """Interrupt the runs that were cancelled, deleted or taken over."""
        runs = self._runs.copy()
        if not runs:
            return
        cancel = Mail.unscoped.filter(session=OuterRef("pk"), kind=Mail.Kind.CANCEL)
        wanted = Session.unscoped.filter(~Exists(cancel), pk__in=[run.session.pk for run in runs])
        leases = set(wanted.values_list("pk", "lease_generation"))
        for run in runs:
            if (run.session.pk, run.generation) not in leases:
                run.interrupt.fire()

    def _stop_what_the_cancelled_left(self) -> None:
        """A session that is cancelled while it waits never comes to a worker, yet what it left running must end."""
        watched = self._cancellable.copy()
        if not watched:
            return
        tree_at_work = Exists(Session.unscoped.filter(root_id=OuterRef("pk")).exclude(status__in=ENDED))
        rows = Session.unscoped.filter(pk__in=watched).values_list(
            "pk", "status", "depth", "workspace_id", tree_at_work
        )
        # Without a sandbox nothing is left running, so a session that waits for long costs nothing here.
        self._cancellable -= watched - {
            pk
            for pk, status, _, workspace_id, is_busy in rows
            if (is_busy or status not in ENDED) and self.workspaces.has_sandbox(workspace_id)
        }
        for pk, status, depth, workspace_id, is_busy in rows:
            # The whole sandbox only once the root's children have taken their last checkpoints in it.
            if status == Status.CANCELLED and (depth or is_busy):
                self.workspaces.stop_calls(workspace_id, prefix=pk)
            elif status == Status.CANCELLED:
                self.workspaces.stop(workspace_id)

    def _start_due_sessions(self) -> None:
        if self._contact.is_steady:
            scheduling.requeue_due()
        self._fill_slots(most=settings.RETINUE_CONCURRENCY)

    def _fill_slots(self, *, most: int) -> None:
        """Wake this worker for queued sessions, whether or not a message was ever sent for them."""
        free = min(most, settings.RETINUE_CONCURRENCY - len(self._runs))
        if free > 0 and not self._stopping.is_set():
            for _ in range(min(free, scheduling.startable(self.id))):
                scheduling.wake(self.id)

    def _discard_stray_workspaces(self) -> None:
        """Discard the workspaces of sessions that were deleted, or that moved while this runner was silent."""
        # Listed before the query, since a folder is made only after its session is claimed.
        on_disk = set(self.workspaces.workspace_ids())
        ours = Session.unscoped.filter(runner_id=self.id, parent=None).values_list("workspace_id", flat=True)
        for batch in batches_by_size(on_disk, lambda _: 1, about=500):
            for workspace_id in set(batch).difference(ours.filter(workspace_id__in=batch)):
                self.keeper.discard(workspace_id)


def _runner_id(path: Path) -> str:
    if not path.exists():
        draft = path.with_suffix(".new")
        draft.write_text(new_id())
        draft.replace(path)
    return path.read_text().strip()
