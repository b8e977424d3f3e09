import os
from typing import Annotated

import typer

from retinue.cli import login as signing_in


def acp(
    here: Annotated[
        bool, typer.Option("--here/--empty", help="Start sessions from the editor's git checkout, or empty.")
    ] = True,
    login: Annotated[bool, typer.Option("--login", help="Sign in and exit. Editors run this in a terminal.")] = False,
) -> None:
    """Serve an editor over the Agent Client Protocol, on standard input and output."""
    if login:
        signing_in.login(url=os.environ.get("RETINUE_URL", ""), team=os.environ.get("RETINUE_TEAM", ""))
        return

    import asyncio

    from retinue.client.acp.agent import serve

    asyncio.run(serve(here=here))
