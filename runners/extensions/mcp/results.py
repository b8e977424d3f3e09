"""Turns what a remote tool returned into a bounded result."""

import json
from contextlib import suppress
from itertools import count

from mcp import types

from agents.llm.messages import Image
from agents.mcp.transport import Transport
from runners.extensions.viewing import has_extension
from runners.extensions.workspace.programs import Program
from runners.loop.interface import Result, SessionView
from runners.loop.untrusted import untrusted
from runners.sandbox import SandboxError

MAX_LENGTH = 30_000
MAX_IMAGES = 5
_IMAGES = Program([f"{__package__}.script", "runners.sessions.images"], seconds=30)


def result_of(session: SessionView, returned: types.CallToolResult, transport: Transport, *, source: str) -> Result:
    texts: list[str] = []
    images: list[Image] = []
    tries = count()
    for block in returned.content:
        if isinstance(block, types.ImageContent) and next(tries) < MAX_IMAGES and (fitted := _fitted(session, block)):
            images += fitted
        else:
            texts.append(_text(block))
    # Servers are meant to repeat structured content as text.
    if returned.structured_content is not None and not any(block.type == "text" for block in returned.content):
        texts.append(json.dumps(returned.structured_content, ensure_ascii=False))
    whole = transport.without_tokens("\n".join(texts))
    text = untrusted(whole[:MAX_LENGTH], source=source)
    if len(whole) > MAX_LENGTH:
        text += f"\n[{len(whole) - MAX_LENGTH:,} more characters were left out. Ask the tool for less.]"
    return Result(text, is_error=returned.is_error, images=tuple(images))


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"{resource.uri}:\n{resource.text}"
        case types.ImageContent():
            return f"[An image was left out: it cannot be read, or is not among the first {MAX_IMAGES}.]"
        case _:
            return f"[Binary {block.type} content was left out.]"


def _fitted(session: SessionView, block: types.ImageContent) -> tuple[Image, ...]:
    """A provider would refuse every later request for one bad image. Without a sandbox, none can be checked."""
    if has_extension(session, "workspace"):
        with suppress(SandboxError):  # the call has been made, so its text must still arrive
            return _IMAGES.call(session, "fit", data=block.data).images
    return ()
