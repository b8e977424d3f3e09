"""A runner's workspaces, each a folder with at most one sandbox."""

import logging
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, thread_time

from retinue.core.ids import new_id
from runners.sandbox import Limits, Mount, Sandbox, SandboxError
from runners.sandbox.layout import Layout, refuse_env_files, refuse_exposure
from runners.workspaces import disk
from runners.workspaces.caps import DiskCap, ProcessCaps

logger = logging.getLogger(__name__)

IDLE_SECONDS = 15 * 60
# With many processes to measure, the watchdog looks less often.
_LOOK_SECONDS = 0.2
_SLOWEST_LOOK_SECONDS = 1.0
_WATCHDOG_CPU_SHARE = 0.01
_WORKSPACE_ID = re.compile(r"[\w-]+", re.ASCII)
_DISCARDED = ".discarded-"


@dataclass
class _Workspace:
    team_id: int
    sandbox: Sandbox
    process_caps: ProcessCaps
    disk_cap: DiskCap
    users: int = 0
    last_used: float = 0.0


class WorkspacePool:
    def __init__(
        self,
        folder: Path,
        *,
        limits: Limits,
        toolchains: Sequence[Path],
        hidden: Sequence[Path],
        sandboxes_per_team: int,
    ) -> None:
        """Raises SandboxError if a toolchain is missing, or if sandboxes would see something private."""
        self._folder = folder.resolve()
        self.limits = limits
        self._toolchains = [path.absolute() for path in toolchains]
        self._hidden = [*hidden, self._folder, *filter(Path.is_file, [Path.cwd() / ".env"])]
        self._sandboxes_per_team = sandboxes_per_team
        self._check_toolchains()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._free = disk.free_bytes(self._folder)
        self._lock = threading.Lock()
        self._workspaces: dict[str, _Workspace] = {}
        self._closed = threading.Event()
        # Two threads, so that counting a large folder never delays the memory cap.
        self._watchdogs = [
            threading.Thread(target=self._repeat, args=[look], name="sandbox-watchdog", daemon=True)
            for look in (self._watch_processes, self._watch_disk)
        ]
        for thread in self._watchdogs:
            thread.start()

    @contextmanager
    def use(
        self, *, team_id: int, workspace_id: str, mounts: Sequence[Mount] = (), variables: Mapping[str, str] = {}
    ) -> Iterator[Sandbox]:
        """Yield the workspace's sandbox at once, while it starts in the background."""
        folder = self.folder_of(workspace_id)
        with self._lock:
            if self._closed.is_set():
                raise SandboxError("This runner is shutting down.")
            workspace = self._workspaces.get(workspace_id)
            if workspace is None:
                disk_cap = DiskCap(folder, self.limits)
                folder.mkdir(mode=0o700, exist_ok=True)
                layout = Layout(
                    folder, self._toolchains, hidden=self._hidden, off_limits=self._folder, variables=variables
                )
                sandbox = Sandbox(layout, self.limits, is_full=disk_cap.is_full)
                workspace = _Workspace(team_id, sandbox, ProcessCaps(sandbox), disk_cap)
                self._workspaces[workspace_id] = workspace
            workspace.sandbox.add_mounts(mounts)
            workspace.sandbox.warm()
            workspace.users += 1
        try:
            yield workspace.sandbox
        finally:
            with self._lock:
                workspace.users -= 1
                workspace.last_used = monotonic()

    def renew(self) -> None:
        """Call every 2 seconds. Sandboxes end themselves when this stops, so no command outlives its lease."""
        for workspace in self._current():
            workspace.sandbox.renew()

    def has_sandbox(self, workspace_id: str) -> bool:
        return workspace_id in self._workspaces

    def stop(self, workspace_id: str) -> None:
        """End the workspace's processes. Its files stay, and its next command starts a new sandbox."""
        if workspace := self._workspaces.get(workspace_id):
            workspace.sandbox.stop()

    def stop_calls(self, workspace_id: str, prefix: str) -> None:
        if workspace := self._workspaces.get(workspace_id):
            workspace.sandbox.stop_calls(prefix)

    def discard(self, workspace_id: str) -> None:
        folder = self.folder_of(workspace_id)
        with self._lock:
            workspace = self._workspaces.pop(workspace_id, None)
        if workspace:
            workspace.sandbox.stop(for_good=True)
        # Renamed first, so that a crash never leaves half a workspace under its name.
        if folder.exists():
            folder.rename(self._folder / f"{_DISCARDED}{new_id()}")
        for discarded in self._folder.glob(f"{_DISCARDED}*"):
            disk.remove(discarded)

    def workspace_ids(self) -> list[str]:
        """Every workspace on disk, running or not."""
        return sorted(path.name for path in self._folder.iterdir() if _WORKSPACE_ID.fullmatch(path.name))

    def close(self) -> None:
        self._closed.set()
        for workspace in self._current():
            workspace.sandbox.stop(for_good=True)
        for thread in self._watchdogs:
            thread.join(1)

    def _check_toolchains(self) -> None:
        for path in self._toolchains:
            if not path.is_dir():
                raise SandboxError(f"The toolchain {path} is not a folder.")
            if any(path.resolve().is_relative_to(private.resolve()) for private in self._hidden):
                raise SandboxError(f"The toolchain {path} is inside the data folder. Move it elsewhere.")
        refuse_exposure(Layout(self._folder, self._toolchains, hidden=self._hidden))
        refuse_env_files(self._toolchains)

    def folder_of(self, workspace_id: str) -> Path:
        if not _WORKSPACE_ID.fullmatch(workspace_id):
            raise ValueError(f"Not a workspace id: {workspace_id!r}")
        return self._folder / workspace_id

    def _current(self) -> list[_Workspace]:
        with self._lock:
            return list(self._workspaces.values())

    def _repeat(self, look: Callable[[], None]) -> None:
        pause = _LOOK_SECONDS
        while not self._closed.wait(pause):
            before = thread_time()
            try:
                look()
            except Exception:
                logger.exception("The sandbox watchdog failed, and will look again.")
            pause = min(max((thread_time() - before) / _WATCHDOG_CPU_SHARE, _LOOK_SECONDS), _SLOWEST_LOOK_SECONDS)

    def _watch_processes(self) -> None:
        for workspace in self._current():
            workspace.process_caps.enforce()
        for sandbox in self._take_idle():
            sandbox.stop(for_good=True)

    def _watch_disk(self) -> None:
        before, self._free = self._free, disk.free_bytes(self._folder)
        for workspace in self._current():
            workspace.disk_cap.enforce(
                workspace.sandbox,
                activity=workspace.process_caps.activity,
                free=self._free,
                growth=max(before - self._free, 0),
            )

    def _take_idle(self) -> list[Sandbox]:
        """Forget the sandboxes that have been idle for long, and a team's least recently used ones over its cap."""
        kept: dict[int, int] = defaultdict(int)
        taken = []
        with self._lock:
            by_need = sorted(self._workspaces.items(), key=lambda item: (-item[1].users, -item[1].last_used))
            for workspace_id, workspace in by_need:
                crowded = kept[workspace.team_id] >= self._sandboxes_per_team
                if not workspace.users and (crowded or monotonic() - workspace.last_used > IDLE_SECONDS):
                    taken.append(self._workspaces.pop(workspace_id).sandbox)
                else:
                    kept[workspace.team_id] += 1
        return taken
