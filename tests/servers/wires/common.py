import json
import re
import threading
from dataclasses import dataclass, field

from tests.servers.steps import Call, Failure

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Violation(Exception):
    """A request that the real provider would refuse."""

    def __init__(self, message, *, status=400, code=None, body=None):
        super().__init__(message)
        self.failure = Failure(status, code, message, body=body)


def require(condition, message, **details):
    if not condition:
        raise Violation(message, **details)


@dataclass
class Tool:
    name: str
    description: str
    parameters: dict


@dataclass
class Message:
    role: str  # "user", "assistant" or "tool"
    text: str = ""
    thinking: str = ""
    calls: list[Call] = field(default_factory=list)
    call_id: str | None = None
    images: int = 0


@dataclass
class ModelRequest:
    """A request in one form, whichever wire carried it."""

    wire: str
    path: str
    headers: dict[str, str]  # names in lower case
    raw: bytes = field(repr=False)
    body: dict = field(repr=False)
    server_closed: threading.Event = field(repr=False)
    model: str = ""
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    may_call_tools: bool = True
    max_output_tokens: int | None = None

    @property
    def prompt(self):
        return next((message.text for message in self.messages if message.role == "user"), "")

    @property
    def turn(self):
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def tool_names(self):
        return [tool.name for tool in self.tools]

    @property
    def results(self):
        """The text of every tool result so far."""
        return [message.text for message in self.messages if message.role == "tool"]


def require_paired(messages):
    """Every call has one result before anything else is said, and every result has a call."""
    waiting = []
    for message in messages:
        if message.role == "tool":
            require(message.call_id in waiting, f"The result for {message.call_id} answers no call.")
            waiting.remove(message.call_id)
        else:
            require(not waiting, f"No result for the calls {waiting}.")
            waiting = [call.id for call in message.calls]
    require(not waiting, f"No result for the calls {waiting}.")


def split(text, pieces):
    size = -(-len(text) // pieces) or 1
    return [text[start : start + size] for start in range(0, len(text), size)]


@dataclass
class Event:
    data: dict | str
    name: str | None = None
    is_delta: bool = False

    def encode(self):
        data = self.data if isinstance(self.data, str) else json.dumps(self.data)
        return (f"event: {self.name}\n" if self.name else "").encode() + f"data: {data}\n\n".encode()


def typed(kind, **fields):
    return Event({"type": kind, **fields}, kind, is_delta=kind.endswith("delta"))
