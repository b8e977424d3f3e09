from typing import Annotated

import typer

from retinue.cli.services import calling_services

app = typer.Typer(help="Help people back into their accounts.", no_args_is_help=True)


@app.command()
def reset(email: Annotated[str, typer.Argument(help="The account's address.")]) -> None:
    """Print a one-time link for setting a new password. It works for a day, and replaces any earlier one."""
    with calling_services():
        from teams.accounts import reset_create_by_command

        typer.echo(reset_create_by_command(email=email))
