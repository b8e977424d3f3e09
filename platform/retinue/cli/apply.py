from pathlib import Path
from typing import Annotated

import typer

from retinue.cli.connection import with_client
from retinue.cli.output import AsJson, SessionId, print_json


def apply(
    session_id: SessionId,
    everything: Annotated[bool, typer.Option("--all", help="Also what was applied here before.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring a session's changes into this git checkout. Nothing changes unless all of them apply."""
    from retinue.client import local

    applied = with_client(lambda client: local.apply(client, session_id, Path.cwd(), everything=everything))
    if as_json:
        print_json(vars(applied))
    else:
        typer.echo(applied.summary)
