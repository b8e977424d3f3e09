from collections.abc import Sequence

from agents.llm.messages import AssistantMessage, Message
from agents.usage.sizes import BYTES_PER_TOKEN, message_bytes

# A count outside these is not of this text: a server may leave out what it had cached, or what it cut off.
DENSEST, SPARSEST = 1.0, 8.0


class Gauge:
    """A conversation's size. It reads each message once, and learns from the provider how long a token is."""

    def __init__(self) -> None:
        self.bytes_per_token = float(BYTES_PER_TOKEN)
        self._messages: Sequence[Message] = ()
        self._read = self._bytes = self._before_reply = 0

    def size(self, messages: Sequence[Message], *, fixed: int, counted_tokens: int) -> int:
        """In bytes, with the `fixed` ones of the system prompt and the tools."""
        if messages is not self._messages:  # rewritten
            self._messages, self._read, self._bytes = messages, 0, 0
        for message in messages[self._read :]:
            if isinstance(message, AssistantMessage):
                self._before_reply = self._bytes
            self._bytes += message_bytes([message])
        self._read = len(messages)
        if counted_tokens:
            self.bytes_per_token = min(max((fixed + self._before_reply) / counted_tokens, DENSEST), SPARSEST)
        return fixed + self._bytes
