"""What several extensions read from their view of a session."""

from collections.abc import Iterable

from agents.llm.messages import Message, UserMessage
from runners.loop.interface import SessionView
from runners.sessions.models import Session


def is_said(message: Message) -> bool:
    """Whether it is from whoever gave the task, and not from the platform, the model or a tool."""
    return isinstance(message, UserMessage) and not message.is_notice


def said_in(messages: Iterable[Message]) -> list[str]:
    return [message.text for message in messages if is_said(message)]


def has_extension(session: SessionView, name: str) -> bool:
    return any(each.name == name for each in session.configuration.extensions)


def row_of(session: SessionView) -> Session:
    """Enough of its row to find it, its inbox and its children."""
    return Session(pk=session.id, root_id=session.root_id, team_id=session.team_id)
