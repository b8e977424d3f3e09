from collections.abc import Iterator
from contextlib import contextmanager

from retinue.cli import bootstrap
from retinue.core.errors import Refusal


@contextmanager
def calling_services() -> Iterator[None]:
    """Bring Django up for the block, and turn a service's refusal into one line instead of a traceback."""
    bootstrap.prepare()
    try:
        yield
    except Refusal as refusal:
        bootstrap.fail(f"{refusal.attr}: {refusal.detail}" if refusal.attr else refusal.detail)
