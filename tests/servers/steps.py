"""What a ScriptedModel can be told to do. A step is one of these, or any callable `request -> step`."""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None  # the server makes one up

    @property
    def input(self):
        return json.loads(self.arguments or "{}")


@dataclass(frozen=True)
class Tokens:
    input: int  # cached ones included
    output: int
    cached: int = 0


@dataclass(frozen=True)
class Answer:
    text: str = ""
    thinking: str = ""
    calls: tuple[Call, ...] = ()
    stop: str = "done"  # or "length" or "refused"
    tokens: Tokens | None = None  # a token for every four bytes, unless given
    pieces: int = 2  # deltas for each text and each call's arguments
    cut: bool = False
    pause: Held | None = None
    pace: object = None  # called with each event of the stream, which is then sent by itself


@dataclass(frozen=True)
class Failure:
    status: int
    code: str | None = None
    message: str = "The request failed."
    retry_after: float | str | None = None
    in_stream: bool = False
    body: object = None  # sent in place of the wire's own form of an error


def say(text, **options):
    """Answer with text. The options are Answer's: `thinking`, `stop`, `tokens`, `pieces`."""
    return Answer(text=text, **options)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments, *, id=None, **options):
    """Call a tool with arguments given as text, which need not be JSON."""
    return Answer(calls=(Call(name, arguments, id),), **options)


def calls(*answers, **options):
    """Join several `call` and `say` steps into one reply."""
    joined = Answer(
        text="".join(answer.text for answer in answers),
        thinking="".join(answer.thinking for answer in answers),
        calls=tuple(each for answer in answers for each in answer.calls),
    )
    return replace(joined, **options)


DONE = say("Done.")


def fail(status, *, times=1, then=DONE, **details):
    """Fail `times` times (None for ever), then serve `then`. The details are Failure's."""
    return _at_first(Failure(status, **details), times, then)


def cut(step, *, times=1):
    """End the stream in the middle of the last call's arguments, or of the text, `times` times."""
    return _at_first(lambda request: replace(resolve(step, request), cut=True), times, step)


def held(step=DONE, *, midway=False):
    """Block until `release()`: before answering, or with `midway` after the first half of the stream."""
    return Held(step, midway)


@dataclass
class Held:
    step: object
    midway: bool
    arrivals: int = 0
    _released: bool = False
    _changed: threading.Condition = field(default_factory=threading.Condition)

    def __call__(self, request):
        if self.midway:
            return replace(resolve(self.step, request), pause=self)
        self.block(request)
        return self.step

    def block(self, request):
        with self._changed:
            self.arrivals += 1
            self._changed.notify_all()
            while not self._released and not request.server_closed.is_set():
                self._changed.wait(0.2)

    def wait_arrived(self, count=1, timeout=30):
        with self._changed:
            assert self._changed.wait_for(lambda: self.arrivals >= count, timeout), "The model was not asked."

    def release(self):
        with self._changed:
            self._released = True
            self._changed.notify_all()


def resolve(step, request):
    while callable(step):
        step = step(request)
    return step


def _at_first(first, times, then):
    if times is None:
        return first
    remaining = iter([first] * times)
    return lambda request: next(remaining, then)
