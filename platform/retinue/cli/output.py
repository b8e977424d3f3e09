"""Tables for people and JSON for scripts. Neither lets a control character through."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

from retinue.cli.bootstrap import fail
from retinue.client.terminal import safe, safe_line

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and stop.")]
SessionId = Annotated[str, typer.Argument(metavar="ID", help="The session.")]

Row = Mapping[str, Any]

_CELL_LENGTH = 100
_GAP = 2
_LEAST_ROOM = 10


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_text(text: str, *, err: bool = False) -> None:
    typer.echo(safe(text), err=err)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {safe_line(warning)}", err=True)


def print_table(rows: Sequence[Row], *columns: str, empty: str) -> None:
    """The first column is never cut, so that it can be copied into the next command. A terminal wraps the last.

    rich's own tables take a second for 5,000 rows.
    """
    from rich.cells import cell_len

    if not rows:
        typer.echo(empty, err=True)
        return
    table = [[*map(_heading, columns)]]
    table += ([_cell(row[columns[0]]), *(_cut(_cell(row[column])) for column in columns[1:])] for row in rows)
    widths = [max(cell_len(cells[index]) for cells in table) + _GAP for index in range(len(columns) - 1)]
    in_terminal = sys.stdout.isatty()
    room = shutil.get_terminal_size().columns - sum(widths) if in_terminal else 0
    lines = []
    for *cells, last in table:
        start = "".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        pieces = textwrap.wrap(last, room) if _LEAST_ROOM <= room < len(last) else [last]
        lines.append((start + f"\n{' ' * sum(widths)}".join(pieces)).rstrip())
    typer.echo(typer.style(lines[0], bold=True) if in_terminal else lines[0])
    typer.echo("\n".join(lines[1:]))


def print_fields(row: Row, *names: str) -> None:
    """Leaves out those that are empty."""
    width = max(map(len, names))
    for name in names:
        if row.get(name) not in (None, ""):
            typer.echo(f"{_heading(name):<{width}}  {_cell(row[name])}")


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        fail("Nothing was changed, because there is no terminal to ask in. Add --yes.")
    typer.confirm(safe_line(question), abort=True, err=True)


def _heading(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _cell(value: object) -> str:
    return "" if value is None else safe_line(str(value))


def _cut(cell: str) -> str:
    return cell if len(cell) <= _CELL_LENGTH else f"{cell[: _CELL_LENGTH - 1]}…"
