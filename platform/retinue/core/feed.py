"""The live feed. Its messages are hints that may be lost; the database holds the truth."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from typing import Any

from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import InMemoryChannelLayer, channel_layers
from django.db import transaction

from retinue.core import eventloop
from retinue.core.outages import REDIS_ERRORS

logger = logging.getLogger(__name__)

_UNREACHABLE: tuple[type[Exception], ...] = (*REDIS_ERRORS, OSError)

Hint = dict[str, Any]

# A reader further behind than this misses hints, and catches up from the database.
BACKLOG = 1000


def access_topic(team_id: int) -> str:
    """Where a team's open streams hear that a membership or a key has ended."""
    return f"access.{team_id}"


def publish(topic: str, hint: Hint) -> None:
    """Send a hint, which needs a "type", from any thread and without waiting."""
    layer = channel_layers[DEFAULT_CHANNEL_LAYER]
    # Most sessions have no viewer, and a process that holds all the viewers can tell.
    if not isinstance(layer, InMemoryChannelLayer) or topic in layer.groups:
        eventloop.submit(_send(topic, hint))


def publish_on_commit(topic: str, hint: Hint) -> None:
    transaction.on_commit(partial(publish, topic, hint))


async def _send(topic: str, hint: Hint) -> None:
    try:
        await channel_layers[DEFAULT_CHANNEL_LAYER].group_send(topic, hint)
    except _UNREACHABLE as error:
        logger.warning("The live feed dropped a message: %s", error)


class _Relay:
    """One subscription for all of this process's readers of the same topics."""

    def __init__(self) -> None:
        self.readers: set[asyncio.Queue[Hint]] = set()
        self.channel = asyncio.create_task(channel_layers[DEFAULT_CHANNEL_LAYER].new_channel())
        # A task of its own, since cancelling a wait on the Redis layer itself would close the channel.
        self.passing_on = asyncio.create_task(self._pass_on())

    async def _pass_on(self) -> None:
        channel = await asyncio.shield(self.channel)
        while True:
            hint = await channel_layers[DEFAULT_CHANNEL_LAYER].receive(channel) | {"serial": next(_serials)}
            for reader in self.readers:
                with suppress(asyncio.QueueFull):
                    reader.put_nowait(hint)


_relays: defaultdict[tuple[str, ...], _Relay] = defaultdict(_Relay)
_serials = count()


@asynccontextmanager
async def subscribe(*topics: str) -> AsyncIterator[Callable[[], Awaitable[list[Hint]]]]:
    """Yield a function that waits for hints on any of the topics, and gives all that came. The wait may be cancelled.

    A hint's "serial" is the same for all who get it in this process.
    """
    layer, relay = channel_layers[DEFAULT_CHANNEL_LAYER], _relays[topics]
    hints: asyncio.Queue[Hint] = asyncio.Queue(BACKLOG)

    async def take() -> list[Hint]:
        first = await hints.get()
        return [first, *(hints.get_nowait() for _ in range(hints.qsize()))]

    relay.readers.add(hints)
    try:
        for topic in topics:
            await layer.group_add(topic, await asyncio.shield(relay.channel))
        yield take
    finally:
        relay.readers.remove(hints)
        if not relay.readers:
            _relays.pop(topics).passing_on.cancel()
            for topic in topics:
                await layer.group_discard(topic, await relay.channel)
