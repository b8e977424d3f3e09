from typing import Annotated

import typer

from retinue.cli.connection import one_line_errors
from retinue.client.terminal import safe_line

LOCAL_SERVER = "http://127.0.0.1:8000"


def login(
    url: Annotated[str, typer.Argument(envvar="RETINUE_URL", help="The server. By default, the last one.")] = "",
    team: Annotated[str, typer.Option(envvar="RETINUE_TEAM", help="By default, you pick it in the dashboard.")] = "",
) -> None:
    """Sign in with a code that you approve in the dashboard."""
    import asyncio

    from retinue.client import device, logins

    def show(address: str, code: str) -> None:
        typer.echo(f"Open {safe_line(address)}\nand approve the code {safe_line(code)}. Waiting…")

    with one_line_errors():
        url = url.strip() or next((each.url for each in logins.read_saved().logins), LOCAL_SERVER)
        done = asyncio.run(device.sign_in(logins.server_address(url), team=team.strip().lower(), show=show))
    typer.echo(safe_line(f"Signed in to {done.team} as {done.email}."))
    if logins.variable("RETINUE_API_KEY"):
        typer.echo("RETINUE_API_KEY is set, and is used in place of this login until you unset it.", err=True)


def logout() -> None:
    """Revoke the saved login, and forget it."""
    import asyncio

    from retinue.client import device, logins

    with one_line_errors():
        saved = logins.saved_login()
        asyncio.run(device.sign_out(saved))
    typer.echo(safe_line(f"Signed out of {saved.team} at {saved.url}."))
