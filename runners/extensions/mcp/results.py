"""Turns what a remote tool returned into a bounded result."""

import base64
import io
import json

from mcp import types
from PIL import Image as Pillow

from agents.llm.messages import Image
from agents.mcp.transport import Transport
from runners.loop.interface import Result
from runners.loop.untrusted import untrusted

MAX_LENGTH = 30_000
MAX_SIDE = 2000


def result_of(returned: types.CallToolResult, transport: Transport, *, source: str) -> Result:
    texts, images = [], []
    for block in returned.content:
        if isinstance(block, types.ImageContent) and (image := _image(block)):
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
            return f"[An image was left out: it is broken, or over {MAX_SIDE:,} pixels a side.]"
        case _:
            return f"[Binary {block.type} content was left out.]"


def _image(block: types.ImageContent) -> Image | None:
    """A provider would refuse every later request for one bad image. Only the header is read, never the pixels."""
    try:
        data = base64.b64decode(block.data)
        with Pillow.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened:
            fits = max(opened.size) <= MAX_SIDE
            opened.verify()
    except (ValueError, OSError, SyntaxError, Pillow.DecompressionBombError):
        return None
    return Image(media_type=block.mime_type, data=data) if fits else None
