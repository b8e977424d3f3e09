"""The ways in which a conversation changes other than by growing."""

from collections.abc import Sequence

from agents.llm.messages import AssistantMessage, Image, Message, Thinking, UserMessage
from runners.sessions.events import Rewrite

# Within what the strictest provider takes in one request.
MAX_IMAGES = 60
MAX_IMAGE_BYTES = 16 << 20
IMAGES_DROPPED = "\n[The images here are no longer shown.]"


def notice(text: str) -> UserMessage:
    return UserMessage(text=f"<notice>\n{text}\n</notice>", is_notice=True)


def rewritten(messages: Sequence[Message], rewrite: Rewrite) -> list[Message]:
    result = [messages[place] for place in rewrite.kept]
    if rewrite.summary:
        result.append(notice(rewrite.summary))
    for place, message in enumerate(messages[rewrite.cut :], rewrite.cut):
        if isinstance(message, AssistantMessage):
            result.append(_reply(message, forget_thinking=place < rewrite.thinking_from))
        elif place in rewrite.texts:
            result.append(message.model_copy(update={"text": rewrite.texts[place], "images": ()}))
        else:
            result.append(message)
    return result


def with_fewer_images(messages: list[Message], *, room_for: Sequence[Image]) -> list[Message]:
    """Past either limit, drop the oldest images until half is free, so that the cached prefix seldom changes."""
    sizes = [len(image.data) for message in messages for image in getattr(message, "images", ())]
    sizes += [len(image.data) for image in room_for]
    if len(sizes) <= MAX_IMAGES and sum(sizes) <= MAX_IMAGE_BYTES:
        return messages
    texts = {}
    for place, message in enumerate(messages):
        if not isinstance(message, AssistantMessage) and message.images:
            if len(sizes) <= MAX_IMAGES // 2 and sum(sizes) <= MAX_IMAGE_BYTES // 2:
                break
            texts[place] = message.text + IMAGES_DROPPED
            del sizes[: len(message.images)]
    return rewritten(messages, Rewrite(texts=texts))


def _reply(message: AssistantMessage, *, forget_thinking: bool) -> AssistantMessage:
    thoughts = [part for part in message.parts if isinstance(part, Thinking)]
    if any(thought.is_signed for thought in thoughts):
        # A signature can cover all that came before it. A reply that names no model is sent as any model accepts it.
        rest = (part.model_copy(update={"opaque": None}) for part in message.parts if not isinstance(part, Thinking))
        return AssistantMessage(model="", parts=tuple(rest))
    if thoughts and forget_thinking:
        # Emptied, not removed: some servers want their reasoning field on every reply.
        parts = (part.model_copy(update={"text": ""}) if isinstance(part, Thinking) else part for part in message.parts)
        return AssistantMessage(model=message.model, parts=tuple(parts))
    return message
