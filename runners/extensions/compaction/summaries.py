"""What takes the place of the messages that leave."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agents.llm.messages import AssistantMessage, Message, Request, ThinkingLevel, UserMessage
from runners.extensions.compaction.plans import LEAD, clipped
from runners.extensions.viewing import is_said
from runners.sessions.rewriting import notice

ASK = """\
Stop here, and call no tool. The conversation above is about to be replaced by your summary of it, so write what you \
will need to carry on, in under {words} words: what is done, what you learned (exact paths, names, commands and \
errors), what you decided or ruled out and why, and the next step. Carry over what still matters from an earlier \
summary. The person's messages, the instructions and the open tasks stay, so do not repeat them."""
BYTES_PER_WORD = 8
LINE = 200


def has_news(leaving: Sequence[Message]) -> bool:
    """Whether there is more to summarise than the previous summary."""
    return any(not is_said(message) and not _is_summary(message) for message in leaving)


def continuing(request: Request, leaving: Sequence[Message], *, size: int, focus: str) -> Request:
    """Asks within the conversation, whose start the provider has in its cache."""
    ask = ASK.format(words=size // BYTES_PER_WORD) + (
        f"\nThe person wants this kept above all: {focus}" if focus else ""
    )
    return replace(request, messages=(*leaving, notice(ask)), may_call_tools=False, from_person=False)


def from_digest(request: Request, text: str, *, size: int, focus: str) -> Request:
    """For a conversation that the model can no longer take whole."""
    bare = replace(request, tools=(), thinking=ThinkingLevel.OFF, cache_key="")
    return continuing(bare, [UserMessage(text=text)], size=size, focus=focus)


def digest(leaving: Sequence[Message], *, earlier: str, size: int) -> str:
    """The previous summary, then a line for each of the latest steps that fit."""
    opening = [clipped(earlier, size // 2)] if earlier else []
    room = size - sum(len(text.encode()) + 1 for text in opening)
    lines: list[str] = []
    for line in reversed(list(_lines(leaving))):
        if (room := room - len(line.encode()) - 1) < 0:
            break
        lines.append(line)
    return "\n".join([*opening, *reversed(lines)])


def _lines(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if isinstance(message, AssistantMessage):
            if message.text:
                yield _line("You said", message.text)
            yield from (_line(f"You called {call.name}", call.arguments) for call in message.calls)
        elif not isinstance(message, UserMessage):
            yield _line("It failed" if message.is_error else "It gave", message.text)
        elif not _is_summary(message):
            yield _line("Notice" if message.is_notice else "The person said", message.text)


def _is_summary(message: Message) -> bool:
    return isinstance(message, UserMessage) and message.is_notice and LEAD in message.text


def _line(label: str, text: str) -> str:
    return f"{label}: {' '.join(clipped(text, LINE).split())}"
