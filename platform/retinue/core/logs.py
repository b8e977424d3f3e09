"""Names the team and the session on each log record that is written while serving them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_subject: ContextVar[dict[str, object] | None] = ContextVar("log_subject", default=None)


@contextmanager
def about(**ids: object) -> Iterator[None]:
    """Wrap one request, or one stretch of a session's work."""
    token = _subject.set(ids)
    try:
        yield
    finally:
        _subject.reset(token)


def note(**ids: object) -> None:
    """Add what has become known since `about`."""
    if (subject := _subject.get()) is not None:
        subject.update(ids)


class NameSubject(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        subject = _subject.get() or {}
        vars(record).update(subject, subject="".join(f"{name}={value} " for name, value in subject.items()))
        return True
