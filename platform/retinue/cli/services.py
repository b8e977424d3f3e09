from collections.abc import Iterator
from contextlib import contextmanager

from retinue.cli import bootstrap


@contextmanager
def calling_services() -> Iterator[None]:
    """Bring Django up for the block, and turn a service's refusal into one line instead of a traceback."""
    bootstrap.prepare()
    with bootstrap.refusals_reported():
        yield
