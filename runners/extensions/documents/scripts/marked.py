"""Conversion with markitdown."""

from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from bs4 import BeautifulSoup, Tag
from markitdown import ArchiveLimits, DocumentConverterResult, PdfLimits, ResourceLimitExceeded, StreamInfo, converters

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
    # A model would copy the backslashes into its code.
    "escape_underscores": False,
    "escape_asterisks": False,
    # Or 10⁶ would read as 106.
    "sup_symbol": "<sup>",
    "sub_symbol": "<sub>",
    "table_infer_header": True,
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
    """A merged cell, or a bar in a cell's text, would move the values after it to other columns."""

    def convert(self, file_stream: BinaryIO, stream_info: StreamInfo, **options: Any) -> DocumentConverterResult:
        soup = BeautifulSoup(file_stream, "html.parser", from_encoding=stream_info.charset)
        for table in soup("table"):
            _fill_merged_rows(soup, [row for row in table("tr") if row.find_parent("table") is table])
            if not table.find_parent("table"):
                for text in table(string=lambda text: "|" in text):
                    text.replace_with(text.replace("|", r"\|"))
        return super().convert(BytesIO(soup.encode()), StreamInfo(charset="utf-8"), **options)


def _fill_merged_rows(soup: BeautifulSoup, rows: list[Tag]) -> None:
    covered: dict[int, int] = {}  # the last row that each column is merged down to
    for number, row in enumerate(rows):
        column = 0
        for cell in row(["td", "th"], recursive=False):
            while covered.get(column, -1) >= number:
                cell.insert_before(soup.new_tag("td"))
                column += 1
            for _ in range(_span(cell, "colspan")):
                covered[column] = number + _span(cell, "rowspan") - 1
                column += 1


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name))
    return min(int(value), 1000) if value.isdecimal() else 1
