"""Decides what leaves a conversation. Nothing here has any effect, and every size is in bytes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agents.llm.messages import AssistantMessage, Message, ToolMessage
from agents.usage.sizes import ITEM_MARKUP, message_bytes
from runners.extensions.viewing import is_said
from runners.sessions.events import Rewrite
from runners.sessions.rewriting import rewritten

# Shares of the window.
GOAL = 0.40
FULLEST = 0.70  # after a summary, where the goal cannot be met
RECENT = 0.15
SUMMARY = 0.06

LONGEST_SUMMARY = 12_000
BULKY = 1000
RECENT_ROUNDS = 2
# What a shortened text still takes, with its pointer to the rest.
LEAST = 400

LEAD = "The conversation up to here was shortened. `session_recall` searches what left it. Carry on from this summary."


@dataclass(frozen=True)
class Cut:
    """A summary's rewrite, before the summary is written."""

    rewrite: Rewrite
    essentials: tuple[str, ...]

    def with_summary(self, summary: str) -> Rewrite:
        return self.rewrite.model_copy(update={"summary": "\n\n".join([LEAD, summary, *self.essentials])})


@dataclass(frozen=True)
class Planner:
    messages: Sequence[Message]
    window: int
    fixed: int  # the system prompt and the tools
    essentials: Sequence[str]
    # Says where the whole of a text can still be had.
    pointer: Callable[[str], str]

    @property
    def summary_size(self) -> int:
        return min(int(self.window * SUMMARY), LONGEST_SUMMARY)

    def size_after(self, rewrite: Rewrite) -> int:
        return self.fixed + message_bytes(rewritten(self.messages, rewrite))

    def eviction(self, *, with_thinking: bool) -> Rewrite:
        """Take bulky results, and perhaps thinking, out of all but the latest rounds."""
        recent = min(self._replies()[-RECENT_ROUNDS:], default=0)
        texts = {
            place: f"{clipped(message.text, 120)}\n{self.pointer(message.text)}"
            for place, message in enumerate(self.messages[:recent])
            if isinstance(message, ToolMessage)
            and message_bytes([message]) > BULKY
            and not any(essential in message.text for essential in self.essentials)
        }
        return Rewrite(texts=texts, thinking_from=recent if with_thinking else 0)

    def cut(self, *, keep_recent: bool) -> Cut | None:
        """Give up as little as brings the conversation within FULLEST. None if nothing does."""
        messages = self.messages
        said = [place for place, message in enumerate(messages) if is_said(message)]
        room = int(self.window * FULLEST) - self.fixed - self.summary_size - len(LEAD) - 2 * ITEM_MARKUP
        least = sum(min(_size(text), LEAST) + 2 for text in self.essentials)
        # A last resort, so that the session can go on: the longest messages between the first and the last.
        latest = max(self._replies(), default=len(messages))
        spare = sorted((place for place in said[1:-1] if place < latest), key=lambda place: len(messages[place].text))
        room -= message_bytes(messages[place] for place in said)
        while spare and room < least + self.window * RECENT:
            said.remove(longest := spare.pop())
            room += message_bytes([messages[longest]])
        if room < least:
            return None

        wanted = sum(_size(text) + 2 for text in self.essentials)
        start, texts = self._tail(latest, room - min(wanted, max(least, room // 2)))
        if keep_recent and start == latest and not texts:
            start = self._earlier(start, min(self.window * RECENT, room - wanted - self.window * (FULLEST - GOAL)))
        if start == len(messages) and _ends_in_answer(messages):
            return None  # an answer is the session's result, and has to stay its last word
        rewrite = Rewrite(cut=start, kept=tuple(p for p in said if p < start), texts=texts, thinking_from=latest)
        tail = [each for each in rewritten(messages, rewrite) if not is_said(each)]
        missing = [text for text in self.essentials if not any(text in each.text for each in tail)]
        most = _level([_size(text) for text in missing], room - message_bytes(tail) - 2 * len(missing))
        return Cut(rewrite, tuple(self._shortened(text, most) for text in missing))

    def _replies(self) -> list[int]:
        return [place for place, message in enumerate(self.messages) if isinstance(message, AssistantMessage)]

    def _tail(self, latest: int, room: int) -> tuple[int, dict[int, str]]:
        """The model has not read the latest round's results yet, so they stay: whole if they fit, else shortened."""
        fresh = {place: each for place, each in enumerate(self.messages[latest:], latest) if not is_said(each)}
        if message_bytes(fresh.values()) <= room:
            return latest, {}
        texts = {place: each.text for place, each in fresh.items() if not isinstance(each, AssistantMessage)}
        room -= message_bytes(fresh.values()) - sum(map(_size, texts.values()))
        if room < sum(min(_size(text), LEAST) for text in texts.values()):
            return len(self.messages), {}
        most = _level([_size(text) for text in texts.values()], room)
        return latest, {place: self._shortened(text, most) for place, text in texts.items() if _size(text) > most}

    def _earlier(self, start: int, room: float) -> int:
        """Move a cut back by whole rounds, as far as the room goes."""
        for place in reversed(self._replies()[:-1]):
            if message_bytes(self.messages[place:]) > room:
                break
            start = place
        return start

    def _shortened(self, text: str, most: int) -> str:
        if _size(text) <= most:
            return text
        pointer = self.pointer(text)
        return f"{clipped(text, most - _size(pointer) - 1)}\n{pointer}"


def clipped(text: str, most: int) -> str:
    """The text's two ends, in at most so many bytes."""
    data, gap = text.encode(), b" [...] "
    if len(data) <= most:
        return text
    half = max(most - len(gap), 0) // 2
    return (data[:half] + gap + data[len(data) - half :]).decode(errors="ignore")


def _level(sizes: list[int], room: int) -> int:
    """The greatest limit on each size that keeps their sum within the room."""
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= size
    return max(sizes, default=0)


def _ends_in_answer(messages: Sequence[Message]) -> bool:
    return isinstance(messages[-1], AssistantMessage)


def _size(text: str) -> int:
    return len(text.encode())
