"""What people can read of a workspace. It all comes from the stored checkpoint and the git host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from django.conf import settings

from agents.repositories.connection import session_token
from retinue.core.database import release_connection
from retinue.core.errors import Conflict, NotFound, Unprocessable
from retinue.core.git import MIB, Git, GitFailed, GitTimedOut, scratch_repository
from retinue.core.github import Remote
from retinue.core.text import storable
from runners.checkpoints import bundles, limits, saving
from runners.checkpoints.listing import Listing
from runners.checkpoints.models import Checkpoint
from runners.checkpoints.origins import origin_of
from runners.sessions.models import Session
from teams.files import file_read

GIT_SECONDS = 10 * 60


@dataclass(frozen=True)
class Changes:
    listing: Listing
    seq: int = 0
    problem: str = ""  # why these may not be the latest


def changes_of(session: Session) -> Changes:
    checkpoint = Checkpoint.objects.of(session.team_id).filter(pk=session.root_id).first()
    return Changes(checkpoint.listing, checkpoint.seq, checkpoint.problem) if checkpoint else Changes(Listing())


def require_saved(problem: str) -> None:
    if problem:
        raise Conflict("not_saved", f"The latest changes could not be saved. {problem}")


def latest_part(session: Session, part: str, *, or_older: bool = False) -> tuple[Checkpoint, bytes | None] | None:
    """The checkpoint with its bundle or patch, or None if nothing was ever saved."""
    for _ in range(3):
        checkpoint = saving.checkpoint_of(session.team_id, session.root_id)
        if checkpoint and not or_older:
            require_saved(checkpoint.problem)
        if checkpoint is None or checkpoint.archive_id is None:
            return None
        with suppress(NotFound):  # a newer one has just replaced it
            return checkpoint, saving.read_part(checkpoint, part)
    raise NotFound


def patch_of(session: Session) -> bytes:
    """Every change, binary files included, as `git apply` takes it."""
    _, patch = latest_part(session, "patch") or (None, b"")
    if patch is None:
        detail = f"The patch is over {limits.PATCH_BYTES // MIB} MiB. Download single files, or publish the changes."
        raise Unprocessable("too_large", detail)
    return patch


def file_of(session: Session, path: str) -> bytes:
    """Any file of the checkpoint, changed or not. Of a link, this is the path that it holds."""
    latest = latest_part(session, "bundle", or_older=True)
    if latest is None or storable(path) != path or path.startswith(("./", "../")) or len(path) > 4096:
        raise NotFound
    checkpoint, bundle = latest
    show = ("cat-file", "blob", f"{checkpoint.tree}:{path}")
    with scratch(session.team_id) as git:
        git.run("index-pack", "--stdin", stdin=bundles.pack_of(bundle or b""))
        with suppress(GitFailed):
            return _content(git, show)
        # What the session left unchanged is in its base.
        origin = origin_of(session.team_id, session.root_id)
        if origin and origin.upload_id:
            upload = file_read(team_id=session.team_id, file_id=origin.upload_id)
            git.run("index-pack", "--stdin", stdin=bundles.pack_of(upload))
        elif origin:
            repository = Session.objects.of(session.team_id).get(pk=session.root_id).repository
            remote = Remote(git, repository, session_token(session.team_id, repository))
            release_connection()
            remote.fetch([origin.commit], "--depth=1", "--filter=blob:none")
            with suppress(GitFailed):
                blob = git.run("rev-parse", "--verify", show[-1]).decode().strip()
                remote.fetch([blob], "--filter=blob:none")
        with suppress(GitFailed):
            return _content(git, show)
    raise NotFound


def _content(git: Git, show: tuple[str, ...]) -> bytes:
    content = bytearray()
    for chunk in git.stream(*show):
        content += chunk
        if len(content) > 2 * limits.FILE_BYTES:
            raise Unprocessable("too_large", f"The file is over {2 * limits.FILE_BYTES // MIB} MiB.")
    return bytes(content)


@contextmanager
def scratch(team_id: int, on_tick: Callable[[], object] = lambda: None) -> Iterator[Git]:
    """A new repository in which to open a checkpoint, whose bundle is only ever data."""
    release_connection()
    try:
        most = settings.RETINUE_REPOSITORY_MB * MIB
        with scratch_repository(seconds=GIT_SECONDS, max_disk=most, team_id=team_id) as git:
            yield replace(git, on_tick=on_tick)
    except GitTimedOut:
        raise Unprocessable("too_large", f"Git did not finish within {GIT_SECONDS // 60} minutes.") from None
    except GitFailed as failure:
        raise Unprocessable("bad_checkpoint", f"Git cannot use these changes: {str(failure)[-300:]}") from None
