"""Holds one Chromium for the sandbox, with a window for each session that shares it."""

import asyncio
import json
import os
import socket
from contextlib import closing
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
            await Driver(playwright, program).serve(listener)

    asyncio.run(main())


class Driver:
    def __init__(self, playwright: Playwright, program: str) -> None:
        self._playwright = playwright
        self._program = program
        self._browser: Browser | None = None
        self._windows: dict[str, Window] = {}  # the one used last is last
        self._lock = asyncio.Lock()
        self._answering = 0
        self._finished = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        """Until the last window has closed, which gives the sandbox its memory back."""
        self._server = await asyncio.start_unix_server(self._answer, sock=listener)
        await self._finished.wait()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._answering += 1
        with closing(writer):
            request = json.loads(await reader.read())
            try:
                reply = await asyncio.wait_for(self._perform(**request), STEP_SECONDS)
            except Error as error:
                reply = {"problem": error.message[:1500]}
            except TimeoutError:
                await self._close(request["session"])
                reply = {"problem": f"The page did not respond for {STEP_SECONDS} seconds, and was closed."}
            finally:
                self._answering -= 1
            if not (self._windows or self._answering):
                # Before the reply, so that the next step starts another.
                self._server.close()
                self._finished.set()
            writer.write(json.dumps(reply).encode())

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
        # The first rule drops Chromium's own exceptions, so that it reaches what commands reach.
        own_hosts = f"<-loopback>,*.localhost,{os.environ['NO_PROXY'].replace('::1', '[::1]')}"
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
