"""Workbooks, cell by cell. markitdown reads them through pandas, which makes 007 a 7 and NA a blank, and rounds."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
import xlrd
from openpyxl.utils import get_column_letter

from runners.extensions.documents.scripts.kinds import ENCRYPTED

MAX_CELLS = 5_000_000

Sheet = tuple[str, bool, Iterable[list[str]]]  # its name, whether it is hidden, and its rows


def convert(file: Path, kind: str) -> str:
    parts, cells = [], 0
    for name, hidden, rows in (_sheets if kind == "xlsx" else _old_sheets)(file.read_bytes()):
        lines, width = [], 0
        for number, row in enumerate(rows, 1):
            while row and not row[-1]:
                row.pop()
            if row:
                lines.append(_line([str(number), *row]))
                width, cells = max(width, len(row)), cells + len(row)
            if cells > MAX_CELLS:
                raise SystemExit(f"It has over {MAX_CELLS:,} cells. Query it with a script.")
        head = [_line(["Row", *map(get_column_letter, range(1, width + 1))]), _line(["---"] * (width + 1))]
        parts.append("\n".join([f"## {name}{' (hidden)' if hidden else ''}", *(head + lines if lines else ["Empty."])]))
    return "\n\n".join(parts)


def _sheets(content: bytes) -> Iterator[Sheet]:
    values, formulas = (openpyxl.load_workbook(BytesIO(content), True, data_only=only) for only in (True, False))
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        # Some programs state a smaller size than they fill.
        sheet.reset_dimensions()
        written.reset_dimensions()
        rows = zip(sheet.rows, written.rows, strict=True)
        yield sheet.title, sheet.sheet_state != "visible", (list(map(_cell, *row, strict=False)) for row in rows)


def _cell(cell: Any, written: Any) -> str:
    """A result is shown with its formula, since libraries store none, or a 0 in its place."""
    value = _text(cell.value, cell.number_format)
    if written.data_type != "f":
        return value
    formula = _text(getattr(written.value, "text", written.value), "")
    return f"{value} ({formula})" if value else formula


def _old_sheets(content: bytes) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True)
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise SystemExit(ENCRYPTED) from None
        raise
    for sheet in book.sheets():
        yield sheet.name, bool(sheet.visibility), ([_old_cell(book, cell) for cell in row] for row in sheet.get_rows())


def _old_cell(book: Any, cell: Any) -> str:
    value = cell.value
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(value, book.datemode)
        value = moment.time() if value < 1 else moment
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code[value]
    return _text(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)


def _text(value: Any, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if number_format.partition(";")[0].endswith(("0%", "#%", "0 %")):
            return f"{value * 100:.15g}%"
        case int() | float() if set(number_format) == {"0"} and value % 1 == 0:
            return str(int(value)).zfill(len(number_format))  # as postal codes are kept
        case float():
            return f"{value:.15g}"  # all the digits that Excel has
        case datetime() if value.time() == time():
            return str(value.date())
    return "<br>".join(str(value).replace("|", r"\|").splitlines())


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
