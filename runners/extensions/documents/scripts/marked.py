"""Conversion with markitdown."""

from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from bs4 import BeautifulSoup
from markitdown import ArchiveLimits, DocumentConverterResult, PdfLimits, ResourceLimitExceeded, StreamInfo, converters

from runners.extensions.documents.scripts.faithful import MARKDOWNIFY, mend_tables

MAX_UNPACKED_BYTES = 1 << 30
MAX_CHARACTERS = 20_000_000
_CONVERTERS: dict[str, Any] = {
    "pdf": converters.PdfConverter,
    "docx": converters.DocxConverter,
    "pptx": converters.PptxConverter,
    "epub": converters.EpubConverter,
    "ipynb": converters.IpynbConverter,
}
_OPTIONS = {
    # The library's own limits refuse long reports. The sandbox's caps stand behind these.
    "archive_limits": ArchiveLimits(MAX_UNPACKED_BYTES, 2 * MAX_UNPACKED_BYTES, max_compression_ratio=2000),
    "pdf_limits": PdfLimits(MAX_UNPACKED_BYTES, MAX_CHARACTERS, MAX_CHARACTERS, MAX_CHARACTERS),
    **MARKDOWNIFY,
}


def convert(file: Path, kind: str) -> str:
    with file.open("rb") as stream:
        return convert_stream(stream, kind)


def convert_stream(stream: BinaryIO, kind: str) -> str:
    converter = _CONVERTERS[kind]()
    converter._html_converter = _WithTrueTables()
    try:
        return str(converter.convert(stream, StreamInfo(extension=f".{kind}"), **_OPTIONS).markdown)
    except ResourceLimitExceeded as error:
        raise SystemExit(f"It is too large once unpacked. {error}") from None


class _WithTrueTables(converters.HtmlConverter):
    def convert(self, file_stream: BinaryIO, stream_info: StreamInfo, **options: Any) -> DocumentConverterResult:
        soup = mend_tables(BeautifulSoup(file_stream, "html.parser", from_encoding=stream_info.charset))
        return super().convert(BytesIO(soup.encode()), StreamInfo(charset="utf-8"), **options)
