"""Holds one Chromium for the sandbox, with a window for each session that shares it."""

import asyncio
import json
import os
import socket
from contextlib import closing, suppress
from typing import Any

from playwright.async_api import Browser, Error, Playwright, ViewportSize, async_playwright

from runners.extensions.browser.scripts.window import Window

STEP_SECONDS = 60
MAX_WINDOWS = 8
_FLAGS = [
    # Only windows are given the proxy. Whatever Chromium sends on its own account then has no way out.
    "--no-proxy-server",
    "--disable-background-networking",
    # This one would go through a window's proxy, for every form.
    "--autofill-server-url=http://localhost:1",
]


def serve(listener: socket.socket, program: str) -> None:
    async def main() -> None:
        async with async_playwright() as playwright:
            server = await asyncio.start_unix_server(Driver(playwright, program).answer, sock=listener)
            await server.serve_forever()

    asyncio.run(main())


class Driver:
    def __init__(self, playwright: Playwright, program: str) -> None:
        self._playwright = playwright
        self._program = program
        self._browser: Browser | None = None
        self._windows: dict[str, Window] = {}  # the one used last is last
        self._lock = asyncio.Lock()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            request = json.loads(await reader.read())
            try:
                reply = await asyncio.wait_for(self._perform(**request), STEP_SECONDS)
            except Error as error:
                reply = {"problem": error.message[:1500]}
            except TimeoutError:
                await self._close(request["session"])
                reply = {"problem": f"The page did not respond for {STEP_SECONDS} seconds, and was closed."}
            writer.write(json.dumps(reply).encode())
            await writer.drain()

    async def _perform(self, session: str, viewport: ViewportSize, step: dict[str, Any]) -> dict[str, str]:
        if step["action"] == "close":
            await self._close(session)
            return {"note": "Closed."}
        async with self._lock:
            window = self._windows.pop(session, None)
            if not (window and window.is_usable):
                if window:
                    await window.close()
                if step["action"] != "open":
                    raise Error("No page is open, or it has crashed. Open one first.")
                window = await self._new_window(viewport)
            self._windows[session] = window
        return await window.perform(**step)

    async def _new_window(self, viewport: ViewportSize) -> Window:
        if len(self._windows) >= MAX_WINDOWS:
            await self._windows.pop(next(iter(self._windows))).close()
        if not (self._browser and self._browser.is_connected()):
            self._browser = await self._playwright.chromium.launch(executable_path=self._program, args=_FLAGS)
        own_hosts = os.environ["NO_PROXY"].replace("::1", "[::1]") + ",*.localhost"
        context = await self._browser.new_context(
            viewport=viewport, proxy={"server": os.environ["HTTP_PROXY"], "bypass": own_hosts}, accept_downloads=False
        )
        window = Window(context)
        await context.new_page()
        return window

    async def _close(self, session: str) -> None:
        async with self._lock:
            if window := self._windows.pop(session, None):
                await window.close()
            if self._browser and not self._windows:
                with suppress(Error):
                    await self._browser.close()
