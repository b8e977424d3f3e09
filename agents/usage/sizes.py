"""How many tokens a request's input takes: at most, for a reservation, and roughly, where no count arrives."""

import json
import threading
from collections.abc import Iterable
from typing import NamedTuple

from agents.llm.messages import AssistantMessage, Message, Request, ToolCall

# What a provider adds around a request (its tool-use preamble) and around each message, call or tool.
REQUEST_MARKUP = 1_000
ITEM_MARKUP = 32
IMAGE_TOKENS = 8_000
BYTES_PER_TOKEN = 4
MAX_REMEMBERED = 2_000


class _Counted(NamedTuple):
    """A request that the provider has counted, known by its ends: history only grows, until compaction changes both."""

    length: int
    ends: int
    tokens: int


_lock = threading.Lock()
_counted: dict[object, _Counted] = {}


def input_bound(conversation: object, request: Request) -> int:
    """No token is shorter than a byte. What the provider has already counted needs no such margin."""
    known, unknown = _split(conversation, request)
    return known + unknown + (0 if known else REQUEST_MARKUP)


def input_estimate(conversation: object, request: Request) -> int:
    known, unknown = _split(conversation, request)
    return known + unknown // BYTES_PER_TOKEN


def remember(conversation: object, request: Request, input_tokens: int) -> None:
    length = len(request.messages)
    with _lock:
        _counted.pop(conversation, None)
        _counted[conversation] = _Counted(length, _ends(request, length), input_tokens)
        if len(_counted) > MAX_REMEMBERED:
            del _counted[next(iter(_counted))]


def fixed_bytes(request: Request) -> int:
    return _bytes(request.system) + sum(ITEM_MARKUP + _bytes(tool.model_dump_json()) for tool in request.tools)


def message_bytes(messages: Iterable[Message]) -> int:
    total = 0
    for message in messages:
        if not isinstance(message, AssistantMessage):
            total += ITEM_MARKUP + _bytes(message.text) + IMAGE_TOKENS * len(message.images)
            continue
        for part in message.parts:
            text = part.id + part.name + part.arguments if isinstance(part, ToolCall) else part.text
            # Hidden reasoning comes back as input, and is no longer than its encrypted form.
            total += ITEM_MARKUP + _bytes(text) + (len(json.dumps(part.opaque)) if part.opaque else 0)
    return total


def _split(conversation: object, request: Request) -> tuple[int, int]:
    """Tokens that were counted before, and bytes that were not."""
    counted = _counted.get(conversation)
    if counted and counted.length <= len(request.messages) and counted.ends == _ends(request, counted.length):
        return counted.tokens, message_bytes(request.messages[counted.length :])
    return 0, fixed_bytes(request) + message_bytes(request.messages)


def _ends(request: Request, length: int) -> int:
    ends = request.messages[:1] + request.messages[length - 1 : length]
    return hash((request.system, *(tool.name for tool in request.tools), *(message.text for message in ends)))


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
