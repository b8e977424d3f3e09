from typing import Annotated

import typer

from retinue.cli.connection import with_client
from retinue.cli.output import AsJson, Row, print_json, print_table, print_text


def savings(
    month: Annotated[str, typer.Option(metavar="YYYY-MM", help="In UTC. By default, this one.")] = "",
    as_json: AsJson = False,
) -> None:
    """Show what caching, trimming and cheaper models saved in a month."""
    report = with_client(lambda client: client.get("/savings", month=month))
    if as_json:
        print_json(report)
        return
    rows = [
        {
            "saving": each["title"],
            "basis": basis,
            "amount": f"{each['amount']:,} {each['unit']}",
            "dollars": _dollars(each),
        }
        for basis in ("measured", "estimated")
        for each in report[basis]
    ]
    print_text(f"Savings in {report['month']}")
    print_table(rows, "saving", "basis", "amount", "dollars", empty="Nothing was saved.")


def _dollars(saving: Row) -> str:
    if saving["dollars"] is None:
        return "no price"
    return f"{float(saving['dollars']):,.2f}" + (" (partly priced)" if saving["partly_priced"] else "")
