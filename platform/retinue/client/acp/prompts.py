"""Turns an editor's prompt into a message and its attachments."""

import base64
import binascii
import mimetypes
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from acp import schema

from retinue.client.errors import ClientError

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def read_prompt(blocks: Iterable[Block], folder: Path) -> tuple[str, list[tuple[str, bytes]]]:
    words, quotes, files = [], [], []
    for block in blocks:
        match block:
            case schema.TextContentBlock(text=text):
                words.append(text)
            case schema.ResourceContentBlock(uri=uri):
                words.append(f"`{_name(uri, folder)}`")
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                words.append(f"`{_name(uri, folder)}`")
                quotes.append(f"{_name(uri, folder)}, as the editor has it:\n{fenced(text)}")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents(uri=uri, blob=blob)):
                files.append((PurePosixPath(unquote(urlsplit(uri).path)).name or "file", _decoded(blob)))
            case schema.ImageContentBlock(data=data, mime_type=mime_type):
                files.append((f"image{mimetypes.guess_extension(mime_type) or ''}", _decoded(data)))
            case _:
                raise ClientError("Retinue takes text, files and images, but no audio.")
    text = ""
    for word in words:
        text += word if not text or text[-1].isspace() or word[:1].isspace() else f" {word}"
    return "\n\n".join([text, *quotes]) or ("See what is attached." if files else ""), files


def fenced(text: str) -> str:
    """A Markdown code block that the text cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _name(uri: str, folder: Path) -> str:
    """A file of the checkout goes by its path from the top, as it does in the workspace."""
    address = urlsplit(uri)
    path = Path(url2pathname(address.path))
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    if address.scheme != "file" or not path.is_relative_to(top):
        return uri
    return path.relative_to(top).as_posix() + (f"#{address.fragment}" if address.fragment else "")


def _decoded(data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except binascii.Error:
        raise ClientError("An attachment is not valid base64.") from None
