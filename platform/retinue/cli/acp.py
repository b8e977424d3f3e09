import os
import stat
from typing import Annotated

import typer

from retinue.cli import login as signing_in
from retinue.cli.bootstrap import fail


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
    if any(stat.S_ISREG(os.fstat(descriptor).st_mode) for descriptor in (0, 1)):
        fail("An editor runs this command over pipes, and it cannot use a file for standard input or output.")

    import asyncio

    from retinue.client.acp.agent import serve

    asyncio.run(serve(here=here))
