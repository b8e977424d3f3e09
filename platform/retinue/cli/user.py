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


@app.command()
def two_step_off(email: Annotated[str, typer.Argument(help="The account's address.")]) -> None:
    """Turn two-step sign-in off, for someone who has lost their authenticator app."""
    with calling_services():
        from teams.signing_in import authenticator_remove_by_command

        authenticator_remove_by_command(email=email)
    typer.echo("Two-step sign-in is off. They can set it up again once they have signed in.")
