"""Comments on lines of the diff. They wait for their author's next message."""

from django.db import transaction
from django.db.models import QuerySet

from retinue.core.errors import Conflict, Invalid
from retinue.core.text import storable
from runners.checkpoints.models import ReviewComment
from runners.sessions.access import require_steering
from runners.sessions.models import Session
from teams.access import Actor

MAX_COMMENTS = 200
MAX_COMMENT_LENGTH = 10_000
QUOTE_LENGTH = 300


def comments_of(actor: Actor, session: Session) -> QuerySet[ReviewComment]:
    comments = ReviewComment.objects.of(actor.team_id).filter(session=session).order_by("path", "line", "created_at")
    return comments.filter(author=actor.user) if actor.user else comments.none()


@transaction.atomic
def comment_add(*, actor: Actor, session: Session, path: str, line: int, removed: bool, quote: str, text: str) -> None:
    require_steering(actor, session)
    assert actor.user
    text = storable(text).replace("\r\n", "\n").strip()
    if not text:
        raise Invalid("Write a comment first.", attr="text")
    if len(text) > MAX_COMMENT_LENGTH:
        raise Invalid(f"A comment can have {MAX_COMMENT_LENGTH:,} characters.", attr="text")
    if comments_of(actor, session).count() >= MAX_COMMENTS:
        raise Conflict("comment_limit", f"{MAX_COMMENTS} comments are waiting. Send them first.")
    place = {"path": storable(path), "line": line, "removed": removed, "quote": storable(quote)[:QUOTE_LENGTH]}
    ReviewComment(team_id=actor.team_id, session=session, author=actor.user, text=text, **place).save()


def comment_delete(*, actor: Actor, session: Session, comment_id: str) -> None:
    require_steering(actor, session)
    comments_of(actor, session).filter(pk=storable(comment_id)).delete()


def with_comments(actor: Actor, session: Session, text: str) -> str:
    """Move the actor's comments into a message, in the transaction that sends it."""
    comments = list(comments_of(actor, session).select_for_update())
    if not comments:
        return text
    comments_of(actor, session).filter(pk__in=[each.pk for each in comments]).delete()
    remarks = (
        f"{each.path}:{each.line}{' (a removed line)' if each.removed else ''}\n> {each.quote}\n{each.text}"
        for each in comments
    )
    return "\n\n".join([text, "Review comments:", *remarks])
