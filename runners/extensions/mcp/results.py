"""Turns what a remote tool returned into a bounded result."""

import base64
import json

from mcp import types

from agents.llm.messages import Image
from agents.mcp.transport import Transport
from runners.loop.interface import Result
from runners.loop.untrusted import untrusted
from runners.sessions.images import fit_for_models

MAX_LENGTH = 30_000
MAX_IMAGES = 5


def result_of(returned: types.CallToolResult, transport: Transport, *, source: str) -> Result:
    texts: list[str] = []
    images: list[Image] = []
    for block in returned.content:
        if isinstance(block, types.ImageContent) and len(images) < MAX_IMAGES and (image := _image(block)):
            images.append(image)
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


def _image(block: types.ImageContent) -> Image | None:
    """A provider would refuse every later request for one bad image."""
    try:
        data = fit_for_models(_without_profile(base64.b64decode(block.data)))
    except ValueError:
        return None
    return Image(media_type=block.mime_type, data=data) if data else None


def _without_profile(data: bytes) -> bytes:
    """Browsers show a PNG whose colour profile is damaged, such as the reference server's, but Pillow refuses it."""
    start = data.find(b"iCCP", 0, max(data.find(b"IDAT"), 0)) - 4
    if start < 0 or not data.startswith(b"\x89PNG"):
        return data
    return data[:start] + data[start + int.from_bytes(data[start : start + 4]) + 12 :]
