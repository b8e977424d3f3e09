"""The sandbox's one way out.

The executor listens on a port of the sandbox's loopback, and hands that listener over a Unix socket to its owner
before any command runs. So no process inside relays bytes, and none can be killed to cut the network.
"""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable

logger = logging.getLogger(__name__)

# Each costs the runner two descriptors.
MAX_CONNECTIONS = 256
_FLUSH_SECONDS = 30

# Serves one connection. The flag says whether it may reach any public host.
Proxy = Callable[[tuple[asyncio.StreamReader, asyncio.StreamWriter], bool], Awaitable[None]]


class Bridge:
    """Used on the shared loop."""

    def __init__(self) -> None:
        self.proxy: Proxy | None = None  # without one, connections are dropped
        self._is_open = False
        self._connections: set[asyncio.Task[None]] = set()

    async def listen(self, listener: socket.socket) -> None:
        """Accept connections until cancelled."""
        server = await asyncio.start_server(self._accept, sock=listener, backlog=MAX_CONNECTIONS)
        try:
            await asyncio.Future()
        finally:
            server.close()
            self._cut()

    async def set_open(self, is_open: bool) -> None:
        """No connection outlives the terms on which it was made."""
        self._is_open = is_open
        self._cut()

    def _cut(self) -> None:
        for connection in self._connections:
            connection.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self.proxy is None or len(self._connections) >= MAX_CONNECTIONS:
            writer.close()
            return
        connection = asyncio.create_task(_serve(self.proxy, reader, writer, self._is_open))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.transport.abort())


async def _serve(proxy: Proxy, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_open: bool) -> None:
    try:
        await proxy((reader, writer), is_open)
        writer.close()
        await asyncio.wait_for(writer.wait_closed(), _FLUSH_SECONDS)
    except OSError:
        pass
    except Exception:
        logger.exception("The egress proxy failed.")
