"""What the session pages show of repositories and changes."""

from django import template

from agents.repositories.services import repository_list
from runners.checkpoints import review, saving
from runners.checkpoints.models import Checkpoint, Origin
from runners.checkpoints.origins import origin_of
from runners.sessions.models import Session
from teams.access import Actor

register = template.Library()


@register.simple_tag
def repository_names(actor: Actor) -> list[str]:
    return list(repository_list(actor=actor).values_list("name", flat=True))


@register.simple_tag
def session_checkpoint(session: Session) -> Checkpoint | None:
    return saving.checkpoint_of(session.team_id, session.root_id)


@register.simple_tag
def session_origin(session: Session) -> Origin | None:
    return origin_of(session.team_id, session.root_id) if session.repository else None


@register.simple_tag
def comment_count(actor: Actor, session: Session) -> int:
    return review.comments_of(actor, session).count()
