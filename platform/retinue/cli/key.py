from typing import Annotated

import typer

from retinue.cli.services import calling_services

app = typer.Typer(help="Create team API keys.", no_args_is_help=True)


@app.command()
def create(
    slug: Annotated[str, typer.Argument(help="The team.")],
    name: Annotated[str, typer.Option(help="How the dashboard lists the key.")] = "Command line",
    scope: Annotated[list[str] | None, typer.Option(help="sessions or config. By default, both.")] = None,
) -> None:
    """Create a team API key and print it alone on standard output."""
    with calling_services():
        from teams.access import actor_for_command
        from teams.keys import key_create
        from teams.models import Scope
        from teams.teams import team_named

        _, secret = key_create(actor=actor_for_command(team_named(slug)), name=name, scopes=scope or Scope.values)
    typer.echo(secret)
