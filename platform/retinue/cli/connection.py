"""How every client command runs. The client is imported only then, which keeps `retinue --help` quick."""

import atexit
import gc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from retinue.cli.bootstrap import fail
from retinue.client.errors import ClientError
from retinue.client.terminal import safe_line

if TYPE_CHECKING:
    from retinue.client.api import Client


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # as under `| head`: typer ends quietly
    except UnicodeEncodeError:
        fail("An argument is not UTF-8 text, or the terminal's encoding cannot show the reply.")
    except (ClientError, OSError) as error:
        fail(safe_line(str(error)))


@cache
def _collect_less() -> None:
    """Looking for cycles among freshly imported modules, and again on exit, takes a fifth of a command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def with_client[Result](work: Callable[[Client], Awaitable[Result]]) -> Result:
    _collect_less()

    import asyncio

    from retinue.client.api import Client

    async def connected() -> Result:
        async with Client() as client:
            return await work(client)

    with one_line_errors():
        return asyncio.run(connected())
