"""Makes a turn cost the same however long the conversation is.

pydantic-ai and the SDKs walk every message and tool schema for each request. So once a request has been answered, its
history and tools are kept as the JSON that was sent. When the next one extends it, the libraries get only the new
messages, after a stand-in for the rest, and the kept JSON is put in the stand-in's place on the way out.
"""

import weakref
from dataclasses import dataclass
from typing import Any

from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition
from pydantic_core import from_json, to_json

from agents.llm.endpoint import Endpoint
from agents.llm.history import Translator
from agents.llm.messages import AssistantMessage, Message, Request, Thinking, ToolSpec, UserMessage
from agents.llm.wires.base import Connector
from retinue.core.ids import new_id
from retinue.core.text import storable

_STAND_IN = f"stand_in_{new_id()}"
_STAND_IN_MESSAGE = UserMessage(text=_STAND_IN)
_STAND_IN_TOOL = ToolSpec(name=_STAND_IN, description="", parameters={"type": "object", "properties": {}})


@dataclass(frozen=True)
class _Prefix:
    setup: tuple[object, ...]  # everything but the messages that decides how they are written
    after_first: tuple[Message, ...]
    last_thought: Thinking | None
    tools: bytes | None
    entries: tuple[bytes, ...]


# By the identity of a conversation's first message, and only while that message lives.
_prefixes: dict[int, _Prefix] = {}


class Draft:
    """A request on its way out: `history` and `parameters` go to pydantic-ai, whose body `complete_body` finishes."""

    def __init__(self, connector: Connector, endpoint: Endpoint, request: Request, *, with_images: bool) -> None:
        self.connector = connector
        self.endpoint = endpoint
        self.request = request
        self._setup = (connector, request.system, request.tools, request.thinking, request.may_call_tools)
        self._known = known = self._known_prefix() if with_images else None
        self._translator = Translator(endpoint, known.last_thought if known else None, with_images=with_images)
        if known:
            start = len(known.after_first) + 1
            self.history = self._translator.translate((_STAND_IN_MESSAGE, *request.messages[start:]), start - 1)
            self.parameters = _parameters(request.system, (_STAND_IN_TOOL,) if request.tools else ())
        else:
            self.history = self._translator.translate(request.messages, 0)
            self.parameters = _parameters(request.system, request.tools)

    def complete_body(self, written: bytes) -> bytes:
        body = from_json(written)
        entries = body.pop(self.connector.history_field)
        tools = body.pop("tools", None)
        if known := self._known:
            stand_in = next(index for index, entry in enumerate(entries) if _STAND_IN.encode() in to_json(entry))
            entries = entries[stand_in + 1 :]
            self._tools, earlier = known.tools, (*known.entries, b",")
        else:
            self._tools, earlier = to_json(tools) if tools else None, ()
        self.connector.mend_entries(entries)
        added = to_json(entries)[1:-1]
        self._entries = (*earlier, to_json(entries)[1:-1] if _unmark(entries) else added)
        return b"".join(
            (
                to_json(body)[:-1],
                b',"tools":%s' % self._tools if self._tools else b"",
                b',"%s":[' % self.connector.history_field.encode(),
                *earlier,
                added,
                b"]}",
            )
        )

    def remember(self) -> None:
        messages = self.request.messages
        if not messages or isinstance(messages[-1], AssistantMessage):
            return
        key = id(messages[0])
        if key not in _prefixes:
            weakref.finalize(messages[0], _prefixes.pop, key, None)
        _prefixes[key] = _Prefix(self._setup, messages[1:], self._translator.last_thought, self._tools, self._entries)

    def _known_prefix(self) -> _Prefix | None:
        messages = self.request.messages
        prefix = _prefixes.get(id(messages[0])) if messages else None
        if prefix is None or prefix.setup != self._setup:
            return None
        end = len(prefix.after_first) + 1
        # Other messages may be merged with the ones before them, but never across a reply.
        resumable = len(messages) > end and isinstance(messages[end], AssistantMessage)
        return prefix if resumable and messages[1:end] == prefix.after_first else None


def _parameters(system: str, tools: tuple[ToolSpec, ...]) -> ModelRequestParameters:
    return ModelRequestParameters(
        instruction_parts=[InstructionPart(storable(system))] if system.strip() else [],
        function_tools=[
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
            )
            for tool in tools
        ],
    )


def _unmark(entries: list[dict[str, Any]]) -> bool:
    """Remove the cache marks that move on with each request; a provider allows only four. Says if there were any."""
    marks = [
        block.pop("cache_control", None)
        for entry in entries
        if entry.get("role") not in ("system", "developer") and isinstance(entry.get("content"), list)
        for block in entry["content"]
    ]
    return any(marks)
