"""Tables for people and JSON for scripts. Neither lets a control character through."""

import json
import sys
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
_PIPE_WIDTH = 10_000


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_text(text: str, *, err: bool = False) -> None:
    typer.echo(safe(text), err=err)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {safe_line(warning)}", err=True)


def print_table(rows: Sequence[Row], *columns: str, empty: str) -> None:
    """The first column is never cut, so that it can be copied into the next command."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not rows:
        typer.echo(empty, err=True)
        return
    cells = [[_cell(row[column]) for column in columns] for row in rows]
    table = Table(box=None, pad_edge=False)
    table.add_column(_heading(columns[0]), no_wrap=True, min_width=max(cell_len(line[0]) for line in cells))
    for column in columns[1:]:
        table.add_column(_heading(column), overflow="fold")
    for first, *others in cells:
        cut = (cell if len(cell) <= _CELL_LENGTH else f"{cell[: _CELL_LENGTH - 1]}…" for cell in others)
        table.add_row(Text(first), *map(Text, cut))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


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
