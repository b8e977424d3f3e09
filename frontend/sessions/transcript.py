"""Groups a stretch of the event log into turns. The page and the socket both go through it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from agents.llm.messages import Stop, Text, ToolCall
from frontend.sessions.steps import CallStep, Step, templates_in
from retinue.core.errors import NotFound
from runners.sessions import events, log
from runners.sessions.models import Event, Session
from runners.sessions.states import ENDED

# About how many events a page shows at first. A longer turn is cut into parts of this size.
WINDOW = 400

_MESSAGES = (events.UserSaid.type, events.AssistantSaid.type)


@dataclass(eq=False)
class Turn:
    """A person's message and the work up to the next one, or a part of that."""

    seq: int
    started_at: datetime
    ended_at: datetime
    prompt: events.UserSaid | None = None
    steps: list[Step] = field(default_factory=list)
    answer: Step | None = None
    answer_is_cut: bool = False
    outcome: events.StatusChanged | None = None
    stopped_by: str = ""
    is_past: bool = False

    @property
    def is_folded(self) -> bool:
        return bool(self.is_past or self.answer or self.outcome)

    @property
    def calls(self) -> list[CallStep]:
        return [step for step in self.steps if isinstance(step, CallStep)]

    @property
    def tally(self) -> list[tuple[str, int]]:
        return Counter(call.data.name for call in self.calls).most_common()

    @property
    def failures(self) -> int:
        return sum(call.failed for call in self.calls)

    @property
    def milliseconds(self) -> float:
        return (self.ended_at - self.started_at).total_seconds() * 1000

    @property
    def open_call(self) -> CallStep | None:
        return next((call for call in self.calls if call.result is None), None)


class Transcript:
    def __init__(self, stretch: Iterable[Event] = ()) -> None:
        self.turns: list[Turn] = []
        self._calls: dict[str, CallStep] = {}
        self._replied_in: Turn | None = None
        self._requests: dict[str, dict[str, Any]] = {}
        for event in stretch:
            self.add(event)

    def add(self, event: Event) -> list[Turn | Step]:
        """Take the next event. Return the turns that changed as a whole, and the last turn's steps that changed."""
        changed: list[Turn | Step] = []
        if self._opens_turn(event):
            for past in self.turns[-1:]:
                past.is_past = True
            self.turns.append(Turn(event.seq, event.created_at, event.created_at))
            # A call that waits can end after the next message.
            self._calls = {call_id: call for call_id, call in self._calls.items() if call.result is None}
            changed += self.turns[-2:]
        if self.turns:
            changed += self._apply(event, self.turns[-1])
        return changed

    def _opens_turn(self, event: Event) -> bool:
        if event.type == events.AssistantSaid.type:
            return not self.turns or event.seq - self.turns[-1].seq >= WINDOW
        # A session can be stopped, or fail, before anything has been said.
        ends = isinstance(event.data, events.StatusChanged) and event.data.status in ENDED
        return event.type == events.UserSaid.type or (ends and not self.turns)

    def _apply(self, event: Event, turn: Turn) -> list[Turn | Step]:
        match data := event.data:
            case events.UserSaid():
                turn.prompt = data
            case events.AssistantSaid():
                turn.ended_at, self._replied_in = event.created_at, turn
                return self._reply(event.seq, data, turn)
            case events.ToolStarted() if call := self._calls.get(data.call_id):
                call.started = True
                return [call]
            case events.ToolFinished() if call := self._calls.get(data.call_id):
                owner = self._replied_in or turn  # which may be past, if a message came first
                call.result, owner.ended_at = data, event.created_at
                return [owner if owner.is_past else call]
            case events.Retrying():
                return self._note(turn, Step(seq=event.seq, template="sessions/steps/retry.html", data=data))
            case events.Recorded():
                return self._record(event.seq, data.kind, data.data, turn)
            case events.RequestOpened():
                self._requests[data.request_id] = data.public()
            case events.RequestClosed():
                asked = self._requests.get(data.request_id, {})
                return self._record(event.seq, event.type, asked | data.public(), turn)
            case events.CancelRequested():
                turn.stopped_by = data.author
            case events.StatusChanged() if data.status in ENDED:
                turn.outcome = data
                return [turn]
            case _:
                return self._record(event.seq, event.type, data.public(), turn)
        return []

    def _record(self, seq: int, kind: str, fields: dict[str, Any], turn: Turn) -> list[Turn | Step]:
        """What the transcript has no code for is shown by a template of its kind, or by the call that it names."""
        if template := templates_in("records").get(kind):
            return self._note(turn, Step(seq=seq, template="sessions/steps/record.html", data=(template, fields)))
        if call := self._calls.get(str(fields.get("call_id"))):
            call.records[kind] = fields
            return [call]
        return []

    def _note(self, turn: Turn, step: Step) -> list[Turn | Step]:
        turn.steps.append(step)
        return [turn if turn.is_folded else step]

    def _reply(self, seq: int, said: events.AssistantSaid, turn: Turn) -> list[Turn | Step]:
        was_folded = turn.is_folded
        if turn.answer:  # the work went on, so it was not the last word
            turn.steps.append(turn.answer)
            turn.steps.sort(key=lambda step: step.seq)
        turn.answer = turn.outcome = None
        steps: list[Step] = []
        for index, part in enumerate(said.message.parts):
            if isinstance(part, ToolCall):
                template = templates_in("tools").get(part.name, "sessions/steps/call.html")
                self._calls[part.id] = CallStep(seq=seq, index=index, template=template, data=part)
                steps.append(self._calls[part.id])
            elif said.is_answer and isinstance(part, Text):
                answer = Text(text=said.message.text)
                turn.answer = Step(seq=seq, index=index, template="sessions/steps/text.html", data=answer)
                turn.answer_is_cut = said.stop == Stop.LENGTH
            elif part.text.strip():
                steps.append(Step(seq=seq, index=index, template=f"sessions/steps/{part.kind}.html", data=part))
        turn.steps += steps
        return [turn] if was_folded or turn.is_folded else [*steps]


def stretch_before(session: Session, before: int) -> tuple[Transcript, int | None]:
    """The last turns before an event, and where the stretch before them ends, if there is one."""
    earlier = log.events_public(session).filter(seq__lt=before)
    # Starting at a message keeps every call with its result.
    messages = earlier.filter(type__in=_MESSAGES).values_list("seq", flat=True)
    start = messages.filter(seq__gte=before - WINDOW).first() or messages.last() or 0
    if not messages.filter(seq__lt=start).exists():
        return Transcript(earlier), None
    return Transcript(earlier.filter(seq__gte=start)), start


def step_get(session: Session, seq: int, index: int) -> Step:
    later = log.events_public(session).filter(seq__gte=seq)
    end = later.filter(seq__gt=seq, type=events.AssistantSaid.type).values_list("seq", flat=True).first()
    for turn in Transcript(later.filter(seq__lt=end) if end else later).turns:
        for step in turn.steps:
            if (step.seq, step.index) == (seq, index):
                return step
    raise NotFound
