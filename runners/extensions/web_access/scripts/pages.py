"""Turns what the server fetched into Markdown, and keeps it for further pages."""

import json
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

from runners.extensions.documents.scripts.converting import converted, save
from runners.extensions.documents.scripts.kinds import kind_of
from runners.extensions.web_access.scripts.excerpts import excerpt

CACHE = Path("/tmp/web")
MAX_HTML_BYTES = 20 << 20


def receive(
    asked: str, page: int, query: str, url: str, media_type: str, charset: str | None, content: bytes
) -> dict[str, str]:
    markdown = _markdown(url, media_type, charset, content).strip()
    if not markdown:
        raise SystemExit("It holds no text. If scripts draw the page, it takes a browser.")
    save(_copy_of(asked), json.dumps([url, markdown]))
    return {"url": url, **excerpt(markdown, page, query)}


def recall(asked: str, page: int, query: str) -> dict[str, str]:
    if not _copy_of(asked).exists():
        return {}
    url, markdown = json.loads(_copy_of(asked).read_bytes())
    return {"url": url, **excerpt(markdown, page, query)}


def _copy_of(url: str) -> Path:
    return CACHE / f"{sha256(url.encode()).hexdigest()[:20]}.json"


def _markdown(url: str, media_type: str, charset: str | None, content: bytes) -> str:
    with NamedTemporaryFile(suffix=".pdf" if media_type == "application/pdf" else "") as download:
        file = Path(download.name)
        file.write_bytes(content)
        if kind := kind_of(file):
            return converted(file, kind).read_text("utf-8")
    is_html = media_type in ("text/html", "application/xhtml+xml") or (not media_type and b"<html" in content[:1024])
    if b"\0" in content[:1024] and not (charset or media_type.startswith("text/")):
        raise SystemExit("It is neither text nor a document. Download it with bash.")
    if is_html and len(content) > MAX_HTML_BYTES:
        raise SystemExit(f"It has over {MAX_HTML_BYTES >> 20} MB of HTML. Download it with bash.")
    from runners.extensions.web_access.scripts.markup import decoded, main_content

    text = decoded(content, charset, is_html=is_html)
    return main_content(text, url) if is_html else text
