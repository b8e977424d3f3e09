"""Takes a workspace's checkpoint, and stores it in place of the last."""

import io
import logging
import zipfile
from typing import Any

from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, Field, ValidationError

from retinue.core import feed, prepared
from retinue.core.interrupt import Interrupt
from runners.checkpoints import inside, limits
from runners.checkpoints.listing import Listing
from runners.checkpoints.models import Checkpoint
from runners.sandbox import Sandbox, SandboxError
from runners.sessions.models import Session
from teams.files import file_read, files_store
from teams.models import StoredFile

logger = logging.getLogger(__name__)


class _Head(BaseModel):
    fingerprint: str = Field(pattern="^[0-9a-f]{40}$")
    tree: str = Field(pattern="^[0-9a-f]{40}$")
    listing: Listing
    bundle_size: int
    has_patch: bool


def checkpoint_of(team_id: int, root_id: str) -> Checkpoint | None:
    return prepared.fetch_one(
        lambda team, root: Checkpoint.objects.of(team).filter(pk=root).defer("content"), team_id, root_id
    )


def read_part(checkpoint: Checkpoint, part: str) -> bytes | None:
    """A checkpoint's "bundle" or "patch". Raises NotFound if a newer checkpoint has just replaced it."""
    assert checkpoint.archive_id
    with zipfile.ZipFile(io.BytesIO(file_read(team_id=checkpoint.team_id, file_id=checkpoint.archive_id))) as archive:
        return archive.read(part) if part in archive.namelist() else None


def save(session: Session, sandbox: Sandbox, *, base: str) -> bool:
    """Return whether the stored checkpoint now matches the workspace. The caller lets only one run at a time."""
    # A workspace that has moved to another runner has a new id, so this copy can no longer overwrite anything.
    root = Session.objects.of(session.team_id).filter(pk=session.root_id, workspace_id=session.workspace_id)
    seq = root.values_list("last_seq", flat=True).first()
    if seq is None:
        return False
    previous = checkpoint_of(session.team_id, session.root_id)
    fields: dict[str, Any] = {"seq": seq, "taken_at": timezone.now(), "problem": ""}
    archive = None
    try:
        if output := _capture(
            sandbox, base=base, known=previous.fingerprint if previous else "", label=session.root_id
        ):
            changes, archive = _unpack(output)
            fields |= changes
    except (inside.WorkspaceFault, SandboxError) as fault:
        logger.warning("The workspace of session %s was not saved: %r", session.root_id, str(fault))
        fields = {"problem": str(fault)}

    with transaction.atomic():
        if not root.select_for_update(no_key=True).values_list("pk"):
            return False
        if archive:
            [fields["archive"]] = files_store(team_id=session.team_id, contents=[archive])
        if previous:
            Checkpoint.objects.of(session.team_id).filter(pk=session.root_id).update(**fields)
        else:
            Checkpoint(team_id=session.team_id, session_id=session.root_id, **fields).save(force_insert=True)
        if archive and previous and previous.archive_id not in (None, fields["archive"].pk):
            # Its commit names the session, so nothing shares it, and it need not wait to be collected.
            StoredFile.objects.of(session.team_id).filter(pk=previous.archive_id).only("pk").delete()
        if archive or fields["problem"]:
            feed.publish_on_commit(Session(pk=session.root_id).topic, {"type": "changed"})
    return not fields["problem"]


def _capture(sandbox: Sandbox, **arguments: str) -> bytes:
    bounds = {
        "file": limits.FILE_BYTES,
        "bundle": limits.BUNDLE_BYTES,
        "patch": limits.PATCH_BYTES,
        "files": limits.LISTED_FILES,
        "file_diff": limits.FILE_DIFF_BYTES,
        "diff": limits.DIFF_BYTES,
    }
    try:
        return inside.call(sandbox, Interrupt(), "capture", limits=bounds, **arguments)
    except inside.WorkspaceFault as fault:
        if "Permission denied" in str(fault):
            raise  # a fresh look would not see into a locked folder, and would save the workspace without it
        # Commands go on meanwhile, and may have removed a file while it was being read.
        # Or the agent has cleared out its git folder, which alone held what it had added: so read every file again.
        return inside.call(sandbox, Interrupt(), "capture", limits=bounds, afresh=True, **arguments)


def _unpack(output: bytes) -> tuple[dict[str, Any], bytes]:
    """Turn the script's output into a checkpoint's columns and its archive."""
    end = output.find(b"\n") + 1
    try:
        head = _Head.model_validate_json(output[:end])
    except ValidationError:
        raise inside.WorkspaceFault("The sandbox's account of the changes cannot be read.") from None
    rest, buffer = memoryview(output)[end:], io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("bundle", rest[: head.bundle_size])
        if head.has_patch:
            archive.writestr("patch", rest[head.bundle_size :], zipfile.ZIP_DEFLATED, compresslevel=1)
    totals = head.listing.model_dump(include={"file_count", "additions", "deletions"})
    fields = {"fingerprint": head.fingerprint, "tree": head.tree, "content": head.listing.model_dump_json(), **totals}
    return fields, buffer.getvalue()
