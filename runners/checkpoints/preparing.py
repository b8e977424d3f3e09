"""Fills a new workspace folder: the base, then the set-up script, then the checkpoint if there is one."""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agents.repositories.connection import session_token
from retinue.core.database import release_connection
from retinue.core.errors import Refusal
from retinue.core.git import MIB
from retinue.core.github import COMMIT_ID, Remote
from retinue.core.ids import new_id
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable
from runners.checkpoints import bundles, changes, inside, limits, mirrors, notices, origins, saving, script
from runners.checkpoints.inside import WorkspaceFault
from runners.checkpoints.models import Origin
from runners.sandbox import Limits, Sandbox
from runners.sandbox.bubblewrap import UNPRIVILEGED_ID
from runners.sandbox.layout import HOME
from runners.sessions import events
from runners.sessions.journal import Journal
from runners.sessions.models import Session
from runners.workspaces import disk
from teams.files import file_read

PROGRESS = "workspace.progress"
SET_UP = "workspace.set_up"


class Preparation:
    def __init__(self, journal: Journal, interrupt: Interrupt, origin: Origin | None, *, is_restore: bool) -> None:
        self._journal = journal
        self._interrupt = interrupt
        self._origin = origin
        self._is_restore = is_restore
        self._root = Session.objects.of(journal.session.team_id).get(pk=journal.session.root_id)
        self._started = time.monotonic()
        self._next_report = 3.0

    def place_base(self, folder: Path, caps: Limits) -> None:
        """Copy the base's packs into a folder that no command has touched yet."""
        origin, root = self._origin, self._root
        if origin is None:
            return
        if origin.upload_id:
            pack = bundles.pack_of(file_read(team_id=origin.team_id, file_id=origin.upload_id))
            _place(folder, {"pack-upload.pack": lambda target: target.write_bytes(pack)})
            return
        if not self._is_restore and PROGRESS in self._journal.history.records:
            # An earlier attempt failed, and someone may since have mended the settings or the branch.
            origins.take_settings(origin, root.repository)
            origin.commit = ""
        self._report(PROGRESS, text=f"Fetching {root.repository}", ongoing=True)
        try:
            self._fetch(origin, folder, caps)
        except Refusal as refusal:
            hint = notices.PRIVATE_HINT if "is private" in refusal.detail else ""
            raise WorkspaceFault(f"{refusal.detail}{hint}") from None

    def fill(self, sandbox: Sandbox) -> None:
        origin, root = self._origin, self._root
        base = origin.commit if origin else ""
        setup_failure = ""
        if origin:
            ref = "" if COMMIT_ID.fullmatch(root.ref) else root.ref
            self._call(sandbox, "check_out", base=base, branch=origins.branch_of(root.pk), ref=ref)
            self._report(PROGRESS, text=f"Checked out {ref or 'the files'} at {base[:7]}", commit=base)
            # Before the checkpoint is put back, because the script's open network is not for the agent's code.
            setup_failure = self._set_up(sandbox, origin.setup_script) if origin.setup_script else ""
        if not self._is_restore:
            if setup_failure:
                raise WorkspaceFault(setup_failure)
            return
        checkpoint = saving.checkpoint_of(root.team_id, root.pk)
        if checkpoint and checkpoint.archive_id:
            pack = bundles.pack_of(saving.read_part(checkpoint, "bundle") or b"")
            self._call(sandbox, "restore", base=base, pack=pack, tree=checkpoint.tree, max_file=limits.FILE_BYTES)
        notices.announce_restore(self._journal, checkpoint, origin, setup_failure=setup_failure)

    def _fetch(self, origin: Origin, folder: Path, caps: Limits) -> None:
        root = self._root
        token = session_token(root.team_id, root.repository)
        release_connection()
        tick = partial(self._tick, folder.parent, caps)
        if not origin.commit:
            # Outside the mirror, so that sessions which start together do not queue for the host's answer.
            with changes.scratch(root.team_id, tick) as git:
                remote = Remote(git, root.repository, token)
                resolved = remote.resolve(root.ref, ref_and_path=origin.link)
                if resolved.ref == resolved.commit:
                    remote.require_readable()  # the mirror must not outlast the team's access
            origin.commit, root.ref = resolved.commit, resolved.ref
            self._journal.change(ref=resolved.ref)
        with mirrors.opened(root.team_id, root.repository, on_tick=tick) as git:
            mirrors.fetch(Remote(git, root.repository, token), origin.commit)
            packs = mirrors.packs(git)
            if sum(pack.stat().st_size for pack in packs) > caps.disk_mb * MIB:
                raise WorkspaceFault(f"{root.repository} is larger than a workspace's {caps.disk_mb:,} MB of disk.")
            _place(folder, {pack.name: partial(shutil.copyfile, pack) for pack in packs})
        if not self._is_restore:
            fields = {name: getattr(origin, name) for name in ("commit", "setup_script", "variables", "checks")}
            Origin.objects.of(root.team_id).filter(pk=root.pk).update(**fields)

    def _tick(self, workspaces: Path, caps: Limits) -> None:
        self._interrupt.check()
        if disk.free_bytes(workspaces) < caps.min_free_disk_mb * MIB:
            raise WorkspaceFault("The server's disk is nearly full.")
        if (seconds := time.monotonic() - self._started) > self._next_report:
            self._next_report *= 3
            megabytes = mirrors.size(self._root.team_id, self._root.repository) / MIB
            self._report(PROGRESS, text=f"Still fetching: {megabytes:,.0f} MiB after {seconds:.0f} s", ongoing=True)

    def _set_up(self, sandbox: Sandbox, setup_script: str) -> str:
        """Run the script, and return why it failed, if it did."""
        self._report(PROGRESS, text="Running the set-up script", ongoing=True)
        started = time.monotonic()
        outcome = sandbox.run(
            ["bash", "-e", "-c", setup_script],
            call_id=new_id(),
            timeout=limits.SETUP_SECONDS,
            interrupt=self._interrupt,
            max_output=limits.SETUP_OUTPUT_BYTES,
            open_network=True,
        )
        output = storable(outcome.output.decode(errors="replace"))
        milliseconds = round((time.monotonic() - started) * 1000)
        self._report(SET_UP, succeeded=outcome.succeeded, output=output, duration_ms=milliseconds)
        if outcome.succeeded:
            return ""
        return f"The set-up script {inside.how_it_ended(outcome, sandbox)}.\n\n{output[-1000:].strip()}".strip()

    def _call(self, sandbox: Sandbox, function: str, **arguments: object) -> None:
        inside.call(sandbox, self._interrupt, function, **arguments)

    def _report(self, kind: str, **data: Any) -> None:
        self._journal.add(events.Recorded(kind=kind, data=data))
        self._journal.commit()
        release_connection()


def _place(folder: Path, writers: dict[str, Callable[[Path], object]]) -> None:
    """Write packs into the agent's git folder, and link them into the checkpoints' own."""
    ours = folder / "home" / script.STORE.relative_to(HOME) / "objects/pack"
    agents = folder / "workspace/.git/objects/pack"
    folder.mkdir(mode=0o700)
    ours.mkdir(parents=True)
    agents.mkdir(parents=True)
    for name, write in writers.items():
        write(agents / name)
        (agents / name).chmod(0o444)
        (ours / name).hardlink_to(agents / name)
    if os.geteuid() == 0:
        for path in folder.rglob("*"):
            os.chown(path, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
