from collections.abc import Sequence
from typing import Any, Literal

from django.conf import settings
from pydantic import BaseModel

from runners.extensions.workspace.programs import Program
from runners.loop.interface import Call, Effect, Extension, Result, Tool
from runners.loop.untrusted import untrusted
from runners.sandbox import chromium

SECONDS = 120
_DRIVER = Program(
    [*(f"{__package__}.scripts.{name}" for name in ("client", "server", "window")), "runners.sessions.images"], SECONDS
)
_NEEDS = {"open": "target", "click": "target", "type": "target", "press": "text", "resize": "text"}


class Step(BaseModel):
    action: Literal["open", "read", "click", "type", "press", "resize", "console", "screenshot", "close"]
    target: str = ""
    text: str = ""


class Browser(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        description = (
            "Drive Chromium in the sandbox, where localhost is your dev server. `target` is the URL to open, or an "
            "element: a ref from the accessibility tree (e5) or a CSS selector. `text` is what to type or select, "
            "a key to press (Enter) or a size (390x844)."
        )
        effects = frozenset({Effect.RUNS, Effect.NETWORK})
        return [Tool(name="browser", description=description, arguments=Step, effects=effects, run=self._drive)]

    def _drive(self, call: Call[Step]) -> Result:
        step = call.arguments
        if (needed := _NEEDS.get(step.action)) and not getattr(step, needed):
            return Result(f"{step.action} needs `{needed}`.", is_error=True)
        program = chromium.find_chromium(settings.RETINUE_TOOLCHAINS)
        if program is None:
            return Result("The worker that holds this workspace has no Chromium.", is_error=True)
        reply = _DRIVER.call(
            self.session,
            "send",
            program=str(program),
            session=self.session.id,
            viewport=self.settings.model_dump(),
            step=step.model_dump(),
        )
        # An error may quote the page.
        said = reply.problem or reply.text
        parts = [untrusted(said, source=reply.url or "browser") if said else "", reply.note]
        text = "\n".join(filter(None, parts))
        return Result(text, is_error=bool(reply.problem), details={"url": reply.url}, images=reply.images)
