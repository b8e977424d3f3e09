"""What the writes of several subjects need."""

from itertools import count

from benchmarks.pages.visiting import Request
from tests.fixtures.teams import create_person

_numbers = count(1)


def number():
    """A new one each time, so that a form always has a change to save."""
    return next(_numbers)


def unique(word):
    return f"{word}-{number()}"


def newcomer(visitor):
    return create_person(unique("newcomer"), team=visitor.owner.team, role="member")


def sending(**fields):
    """A write that needs nothing set up. A field may be a function that gives its value."""
    return lambda _: Request({name: value() if callable(value) else value for name, value in fields.items()})
