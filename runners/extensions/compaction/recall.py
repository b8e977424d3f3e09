"""Searches the event log for what has left the conversation."""

import heapq
import re

from pydantic import BaseModel, Field

from runners.loop.interface import Result
from runners.loop.untrusted import untrusted
from runners.sessions import events, log
from runners.sessions.models import Event

NAME = "session_recall"
MATCHES = 8
MAX_WORDS = 12
EXCERPT = 400
PAGE = 6000
# An excerpt of a web page has lost the marks at its ends.
SOURCE = "earlier in this session"

_SAID = [kind.type for kind in (events.UserSaid, events.AssistantSaid, events.ToolFinished, events.Recorded)]


class Arguments(BaseModel):
    query: str = ""
    entry: int = Field(0, ge=0, description="Read this match in full")
    offset: int = Field(0, ge=0)


def recall(session_id: str, wanted: Arguments) -> Result:
    everything = Event.objects.of(session_id)
    last = everything.filter(type=events.Rewrite.type).order_by("-seq").values_list("seq", flat=True).first()
    if last is None:
        return Result("Nothing has left the conversation yet. All of it is above.")
    # Results are public, so nothing internal may come back as one.
    past = everything.filter(seq__lt=last, internal=False, type__in=_SAID)
    if wanted.entry:
        event = past.filter(seq=min(wanted.entry, last)).first()
        return _read(_text(event), wanted.offset) if event else Result("There is no such entry.", is_error=True)
    words = list(dict.fromkeys(wanted.query.split()))[:MAX_WORDS]
    if not words:
        return Result("Give a few words as `query`, or a match's number as `entry`.", is_error=True)
    patterns = [re.compile(re.escape(word), re.IGNORECASE) for word in words]
    matches = filter(None, (_match(event, patterns) for event in log.in_order(past)))
    best = heapq.nlargest(MATCHES, matches)
    found = "\n\n".join(f"Entry {seq}: {excerpt}" for _, seq, excerpt in best)
    return Result(untrusted(found, source=SOURCE) if found else "Nothing matches.")


def _match(event: Event, patterns: list[re.Pattern[str]]) -> tuple[int, int, str] | None:
    """Ranks by the number of words found, then by recency."""
    text = _text(event)
    found = [match for pattern in patterns if (match := pattern.search(text))]
    if not found:
        return None
    start = max(max(found, key=lambda match: len(match[0])).start() - EXCERPT // 2, 0)
    return len(found), event.seq, (f"(from offset {start}) " if start else "") + text[start : start + EXCERPT]


def _read(text: str, offset: int) -> Result:
    end = offset + PAGE
    onward = f"\n[Read on with offset={end}.]" if end < len(text) else ""
    return Result(untrusted(text[offset:end], source=SOURCE) + onward)


def _text(event: Event) -> str:
    match data := event.data:
        case events.AssistantSaid():
            calls = (f"{call.name} {call.arguments}" for call in data.message.calls if call.name != NAME)
            return "\n".join([data.message.text, *calls]).strip()
        case events.ToolFinished() if data.name == NAME:
            return ""
        case events.ToolFinished() | events.UserSaid() | events.Recorded():
            return data.text
    return ""
