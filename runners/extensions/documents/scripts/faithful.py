"""Keeps HTML's meaning on the way to Markdown."""

from typing import Any

from bs4 import BeautifulSoup, Tag

MARKDOWNIFY: dict[str, Any] = {
    # A model would copy the backslashes into its code.
    "escape_underscores": False,
    "escape_asterisks": False,
    # Or 10⁶ would read as 106.
    "sup_symbol": "<sup>",
    "sub_symbol": "<sub>",
    "table_infer_header": True,
}


def mend_tables(soup: BeautifulSoup) -> BeautifulSoup:
    """A merged cell, or a bar in a cell's text, would move the values after it to other columns."""
    for table in soup("table"):
        _fill_merged_rows(soup, [row for row in table("tr") if row.find_parent("table") is table])
        if not table.find_parent("table"):
            for text in table(string=lambda text: "|" in str(text)):
                text.replace_with(type(text)(text.replace("|", r"\|")))
    return soup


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
