"""Folds the event log into what the model is told, and where the conversation stands."""

from collections.abc import Callable, Sequence

from agents.llm.failures import FailureKind
from agents.llm.messages import AssistantMessage, Image, Message, ToolCall, ToolMessage, UserMessage
from runners.sessions import events
from runners.sessions.rewriting import notice, rewritten, with_fewer_images
from runners.sessions.states import ENDED, Status

REPORT_NOW = "This is your last turn, without tools. Report what you found or did, and what remains."


class History:
    def __init__(self, load_images: Callable[[Sequence[events.FileRef]], tuple[Image, ...]] = lambda files: ()) -> None:
        self._load_images = load_images
        self.attachments: list[events.FileRef] = []
        self.prompt: events.PromptSet | None = None
        self.messages: list[Message] = []
        self.records: dict[str, list[events.Recorded]] = {}
        self.open_requests: dict[str, events.RequestOpened] = {}
        self.closed_requests: dict[str, events.RequestClosed] = {}

        self.rewrites = 0
        self.counted_tokens = 0
        self.commands: list[events.UserSaid] = []
        # How the session last ended, until it has a message to act on.
        self.ending: events.StatusChanged | None = None
        self.is_cancelling = False  # a cancel has been read, and the session has yet to end

        self.reply: events.AssistantSaid | None = None
        self.reply_seq = 0
        self.open_calls: dict[str, ToolCall] = {}
        self.started_calls: set[str] = set()
        # Providers accept nothing between calls and their results, so what is said meanwhile waits here.
        self._held_back: list[UserMessage] = []
        self.person_spoke_last = False

        # Counted since a person last spoke.
        self.turns = 0
        self.retries = 0
        self.overflowed = False
        self.repeated_failures = 0
        self.last_turn: events.LastTurn | None = None
        self._failed_round: list[tuple[str, str]] | None = None
        self._round_failed = True

    @property
    def answer(self) -> str | None:
        """The agent's answer, if the conversation ends with one."""
        last = self.messages[-1] if self.messages else None
        return last.text if isinstance(last, AssistantMessage) and not last.calls else None

    def apply(self, seq: int, event: events.EventData) -> None:
        match event:
            case events.PromptSet():
                self.prompt = event
            case events.Rewrite():
                self.messages = rewritten(self.messages, event)
                self.rewrites += 1
                self.counted_tokens, self.overflowed = 0, False
            case events.StatusChanged() if event.status in ENDED:
                self.ending, self.commands, self.is_cancelling = event, [], False
            case events.CancelRequested():
                self.is_cancelling = True
            case events.StatusChanged(status=Status.WAITING):
                self.ending = None
            case events.UserSaid() if event.command:
                self.commands.append(event)
            case events.CommandDone():
                del self.commands[0]
            case events.UserSaid():
                self.ending = None
                self.attachments += event.files
                self._tell(UserMessage(text=event.text + _listed(event.files), images=self._images(event.files)))
                self.person_spoke_last = True
                self.turns = self.retries = self.repeated_failures = 0
                self.last_turn = None
            case events.LastTurn():
                self.last_turn = event
                self._tell(notice(f"{event.reason} {REPORT_NOW}"))
            case events.Recorded():
                self.records.setdefault(event.kind, []).append(event)
                if event.text:
                    self._tell(notice(event.text))
            case events.AssistantSaid():
                self._hear(seq, event)
            case events.ToolStarted():
                self.started_calls.add(event.call_id)
            case events.ToolFinished():
                self._finish(event)
            case events.Retrying():
                self.retries = event.attempt
                self.overflowed = event.failure == FailureKind.OVERFLOW
            case events.RequestOpened():
                self.open_requests[event.request_id] = event
            case events.RequestClosed():
                # An answer can cross its own time-out, and then the first of the two counts.
                self.open_requests.pop(event.request_id, None)
                self.closed_requests.setdefault(event.request_id, event)

    def _images(self, files: Sequence[events.FileRef]) -> tuple[Image, ...]:
        images = self._load_images(files)
        if images:
            self.messages = with_fewer_images(self.messages, room_for=images)
        return images

    def _tell(self, message: UserMessage) -> None:
        (self._held_back if self.open_calls else self.messages).append(message)

    def _hear(self, seq: int, reply: events.AssistantSaid) -> None:
        self.reply, self.reply_seq = reply, seq
        self.counted_tokens, self.ending = reply.usage.input_tokens, None
        self.open_calls = {call.id: call for call in reply.message.calls}
        self.started_calls = set()
        self.person_spoke_last = self.overflowed = False
        self.turns += 1
        self.retries = 0
        self._round_failed = not reply.is_answer
        # Providers refuse an empty message, so one is left out and counts as a failed round.
        if self.open_calls or reply.is_answer:
            self.messages.append(reply.message)
        if not self.open_calls:
            self._close_round()

    def _finish(self, result: events.ToolFinished) -> None:
        del self.open_calls[result.call_id]
        images = self._images(result.files)
        self.messages.append(
            ToolMessage(
                call_id=result.call_id, name=result.name, text=result.text, is_error=result.is_error, images=images
            )
        )
        self._round_failed &= result.is_error
        if not self.open_calls:
            self._close_round()

    def _close_round(self) -> None:
        assert self.reply
        self.messages += self._held_back
        self._held_back = []
        failed = [(call.name, call.arguments) for call in self.reply.message.calls] if self._round_failed else None
        if failed is None:
            self.repeated_failures = 0
        else:
            self.repeated_failures = self.repeated_failures + 1 if failed == self._failed_round else 1
        self._failed_round = failed


def _listed(files: Sequence[events.FileRef]) -> str:
    paths = "\n".join(f"{file.path} ({file.size:,} bytes)" for file in files)
    return "\n\n" + notice(f"Attached, and in your sandbox at:\n{paths}").text if files else ""
