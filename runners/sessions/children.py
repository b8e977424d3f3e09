"""What a session can do to its children. Each act takes a key, and repeating it with that key does nothing more."""

from dataclasses import dataclass
from hashlib import sha256

from django.db import transaction

from agents.providers.selection import Resolution
from retinue.core.errors import Conflict
from retinue.core.ids import ID_LENGTH
from retinue.core.text import storable
from runners.sessions import events, inbox, scheduling
from runners.sessions.journal import cancel_tree
from runners.sessions.models import IdempotencyKey, Mail, Session
from runners.sessions.private_text import with_private_parts
from runners.sessions.services import title_of
from runners.sessions.states import ENDED, Status

MAX_AT_WORK = 100  # in one tree, queued and waiting ones included
PARENT = "Parent agent"


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a child is and what it may do. Each is a column of its session."""

    subagent: str
    read_only: bool
    parallel_limit: int
    turn_limit: int
    minute_limit: int


@transaction.atomic
def child_start(parent: Session, *, key: str, prompt: str, terms: Terms, model: Resolution) -> str:
    """Queue a child, and return its id."""
    child_id = _digest(key)[:ID_LENGTH]
    parent = _locked_at_work(parent)
    tree = Session.objects.of(parent.team_id).filter(root_id=parent.root_id, depth__gt=0)
    statuses = dict(tree.values_list("pk", "status"))
    if child_id in statuses:
        return child_id
    if sum(status not in ENDED for status in statuses.values()) >= MAX_AT_WORK:
        raise Conflict("too_many_children", f"{MAX_AT_WORK} subagents are at work. Wait for some to end first.")
    prompt = storable(prompt)
    heading = f"A task for {terms.subagent}" if with_private_parts(parent.team_id, parent.root_id) else prompt
    child = Session(
        id=child_id,
        team_id=parent.team_id,
        parent=parent,
        depth=parent.depth + 1,
        root_id=parent.root_id,
        snapshot_id=parent.snapshot_id,
        starter_id=parent.starter_id,
        started_by=parent.started_by,
        private=parent.private,
        unattended=parent.unattended,
        runner_id=parent.runner_id,
        workspace_id=parent.workspace_id,
        queued_at=parent.queued_at,
        status=Status.QUEUED,
        title=title_of(heading, parent.team_id),
        model_choice=model.choice.model_dump(mode="json"),
        model=model.choice.ref,
        model_reason=model.why,
        **vars(terms) | {"read_only": terms.read_only or parent.read_only},
    )
    child.save(force_insert=True)
    inbox.post(child, Mail.Kind.STEER, events.UserSaid(text=prompt, author=PARENT))
    scheduling.announce(child)
    return child_id


@transaction.atomic
def child_send(parent: Session, child: Session, *, key: str, text: str) -> None:
    """Steer a child that is at work, or resume one that has ended."""
    parent = _locked_at_work(parent)
    _, is_new = IdempotencyKey.objects.of(parent.team_id).get_or_create(
        team_id=parent.team_id, digest=_digest(key), defaults={"session": child}
    )
    if is_new:
        inbox.send_message(child, events.UserSaid(text=storable(text), author=PARENT), queued_at=parent.queued_at)


def child_cancel(child: Session) -> None:
    cancel_tree(child, author=PARENT)


def _locked_at_work(parent: Session) -> Session:
    parent = inbox.locked(parent)
    # Only a worker that has lost its lease, and does not know it yet, gets here.
    if parent.has_ended:
        raise Conflict("session_ended", "This session has ended.")
    return parent


def _digest(key: str) -> str:
    return sha256(key.encode()).hexdigest()
