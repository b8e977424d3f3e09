"""Tells the model and the person what a restored workspace lacks."""

from collections import Counter

from runners.checkpoints.models import Checkpoint, Origin
from runners.sessions import events, inbox
from runners.sessions.journal import Journal
from runners.sessions.models import Event, Session
from runners.sessions.states import Status

RESTORED = "workspace.restored"
SET_UP_AGAIN = "The set-up script was run again, before the changes were put back."
PRIVATE_HINT = " For a private one, an admin connects GitHub and lists it under Settings, Repositories."


def announce_restore(
    journal: Journal, checkpoint: Checkpoint | None, origin: Origin | None, *, setup_failure: str
) -> None:
    session = journal.session
    tree = Session.objects.of(session.team_id).filter(root_id=session.root_id)
    missing = ["Files that git ignores, the home folder and /tmp.", "Running processes."]
    missing.append("Commits and branches made here. Their changes are back, uncommitted.")
    if checkpoint and checkpoint.listing.unsaved:
        missing.append(f"Files too large to save: {', '.join(checkpoint.listing.unsaved[:20])}.")
    if calls := _calls_since(list(tree.values_list("pk", flat=True)), checkpoint):
        names = ", ".join(f"{name} ×{count}" for name, count in calls.most_common())
        missing.append(f"Whatever the calls after the checkpoint changed. They are the last {calls.total()}: {names}.")
    setup = setup_failure or (SET_UP_AGAIN if origin and origin.setup_script else "")
    lines = "\n".join(f"- {each}" for each in missing)
    notice = events.Recorded(
        kind=RESTORED,
        data={"missing": missing, "setup": setup, "seq": checkpoint.seq if checkpoint else 0},
        text=f"The workspace was restored from its last checkpoint. Missing:\n{lines}\n{setup}".strip(),
    )
    # The others that work in it must hear too, and the root even if it has finished.
    at_work = (Status.QUEUED, Status.RUNNING, Status.WAITING)
    for other in tree.exclude(pk=session.pk).filter(last_seq__gt=0):
        if other.parent_id is None or other.status in at_work:
            inbox.send_news(other, notice)
    journal.add(notice)
    journal.commit()


def _calls_since(session_ids: list[str], checkpoint: Checkpoint | None) -> Counter[str]:
    # Unscoped: the ids are those of one tree.
    log = Event.unscoped.filter(session_id__in=session_ids)
    since = checkpoint.taken_at if checkpoint else None
    if checkpoint is None:
        # An empty workspace stores nothing, so it was as good as saved whenever a session came to rest.
        changes = log.filter(type=events.StatusChanged.type).order_by("-created_at")
        since = next((each.created_at for each in changes if not _is_running(each.data)), None)
    finished = log.filter(type=events.ToolFinished.type)
    later = (each.data for each in (finished.filter(created_at__gt=since) if since else finished).iterator())
    return Counter(call.name for call in later if isinstance(call, events.ToolFinished))


def _is_running(change: events.EventData) -> bool:
    return isinstance(change, events.StatusChanged) and change.status in (Status.RUNNING, Status.CANCELLED)
