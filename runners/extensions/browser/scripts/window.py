"""One session's pages, with their own cookies, and the steps that the agent takes in them."""

import asyncio
import os
import re
from base64 import b64encode
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import monotonic
from urllib.parse import urljoin

from playwright.async_api import BrowserContext, Dialog, Error, Locator, Page, Request, Response

from runners.sessions.images import MAX_SIDE, fit_for_models

MAX_TREE_LENGTH = 20_000
MAX_CONSOLE_LINES = 50
ELEMENT_MS = 10_000
LOAD_MS = 40_000
QUIET_SECONDS = 0.2
SETTLE_SECONDS = 3


class Window:
    def __init__(self, context: BrowserContext) -> None:
        self._context = context
        self._console: deque[str] = deque(maxlen=MAX_CONSOLE_LINES)
        self._unread = 0
        self._errors = 0
        self._dialogs: deque[str] = deque(maxlen=5)
        self._loading: set[Request] = set()
        self._crashed = False
        context.set_default_timeout(ELEMENT_MS)
        context.set_default_navigation_timeout(LOAD_MS)
        context.on("page", lambda page: page.on("crash", self._on_crash))
        context.on("console", lambda message: self._log(message.type, message.text))
        context.on("weberror", lambda error: self._log("error", error.error.stack or error.error.message))
        context.on("dialog", self._accept)
        context.on("response", self._on_response)
        context.on("request", lambda request: self._loading.add(request))
        context.on("requestfinished", lambda request: self._loading.discard(request))
        context.on("requestfailed", self._on_failure)

    @property
    def is_usable(self) -> bool:
        return bool(self._context.pages) and not self._crashed

    @property
    def _page(self) -> Page:
        """The newest, so that a link which opens a tab is followed."""
        if not self._context.pages:
            raise Error("The page has closed itself. Open one again.")
        return self._context.pages[-1]

    async def close(self) -> None:
        with suppress(Error):
            await self._context.close()

    async def perform(self, action: str, target: str, text: str) -> dict[str, str]:
        target = target.strip()
        if action == "console":
            reply = {"text": self._take_console()}
        elif action == "screenshot":
            reply = await self._screenshot(target)
        elif action == "read":
            reply = await self._tree(target)
        else:
            self._loading.clear()
            await self._act(action, target, text)
            await self._settle()
            reply = await self._tree("")
        if self._errors:
            reply["note"] = f"{reply.get('note', '')}[The console has {self._errors} unread error(s).]"
        return reply | {"url": self._page.url[:2000]}

    async def _act(self, action: str, target: str, text: str) -> None:
        if action == "open":
            for other in self._context.pages[:-1]:
                await other.close()
            await self._page.goto(_address(target, self._page.url), wait_until="domcontentloaded")
        elif action == "resize":
            size = [int(side) for side in re.findall(r"\d{1,9}", text)]
            if len(size) != 2 or not all(0 < side <= MAX_SIDE for side in size):
                raise Error(f"Give a size such as 390x844, of at most {MAX_SIDE} a side.")
            await self._page.set_viewport_size({"width": size[0], "height": size[1]})
        elif action == "press":
            await (await self._find(target) if target else self._page.keyboard).press(text)
        elif action == "click":
            await (await self._find(target)).click()
        elif await (field := await self._find(target)).evaluate("element => element.tagName") == "SELECT":
            await field.select_option(text)
        else:
            await field.fill(text)

    async def _find(self, target: str) -> Locator:
        ref = re.fullmatch(r"\[?(?:ref=)?((?:f\d+)?e\d+)]?", target)
        if not ref:
            return self._page.locator(target)
        element = self._page.locator(f"aria-ref={ref[1]}")
        with suppress(Error):
            if await element.count():
                return element
        raise Error(f"The page has no element {ref[1]} now. Read it again for current refs.")

    async def _settle(self) -> None:
        """Wait for what the step set off, but not for a stream that never ends."""
        deadline = monotonic() + SETTLE_SECONDS
        quiet_since = monotonic()
        while monotonic() < min(deadline, quiet_since + QUIET_SECONDS):
            await asyncio.sleep(0.02)
            if self._loading:
                quiet_since = monotonic()

    async def _tree(self, target: str) -> dict[str, str]:
        tree = await (await self._find(target) if target else self._page).aria_snapshot(mode="ai")
        text = "\n".join([f"Title: {(await self._page.title())[:200]}", *self._dialogs, tree])
        self._dialogs.clear()
        if len(text) <= MAX_TREE_LENGTH:
            return {"text": text}
        whole = Path(f"/tmp/browser-{id(self):x}.txt")
        whole.write_text(text, errors="replace")
        return {"text": text[:MAX_TREE_LENGTH], "note": f"[The tree is cut. All of it is in {whole}, for grep.]"}

    async def _screenshot(self, target: str) -> dict[str, str]:
        if target:
            await (await self._find(target)).scroll_into_view_if_needed()
        image = fit_for_models(await self._page.screenshot(timeout=LOAD_MS))
        return {"text": "The screenshot is attached.", "image": b64encode(image or b"").decode()}

    def _take_console(self) -> str:
        dropped = self._unread - len(self._console)
        lines = [*([f"[{dropped} earlier lines were dropped.]"] if dropped else []), *self._console]
        self._console.clear()
        self._unread = self._errors = 0
        return "\n".join(lines) or "Nothing new."

    def _log(self, level: str, text: str) -> None:
        # Chromium's own line names no address, so the request's is logged instead.
        if not text.startswith("Failed to load resource"):
            self._console.append(f"{level}: {text[:500]}")
            self._unread += 1
            self._errors += level == "error"

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._log("error", f"HTTP {response.status} for {response.request.method} {response.url}")

    def _on_failure(self, request: Request) -> None:
        self._loading.discard(request)
        if request.failure != "net::ERR_ABORTED":
            self._log("error", f"{request.failure} for {request.method} {request.url}")

    def _on_crash(self, page: Page) -> None:
        self._crashed = True

    async def _accept(self, dialog: Dialog) -> None:
        self._dialogs.append(f"Accepted a dialog ({dialog.type}): {dialog.message[:500]}")
        await dialog.accept(dialog.default_value)


def _address(typed: str, current: str) -> str:
    if typed.startswith("/"):
        return Path(typed).as_uri() if os.path.isfile(typed) else urljoin(current, typed)  # noqa: PTH113
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d)", typed):
        return typed
    return f"http://{typed}" if re.match(r"localhost\b|[^/]*:\d", typed) else f"https://{typed}"
