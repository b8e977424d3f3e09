from typing import Annotated

import typer

from retinue.cli.services import calling_services

app = typer.Typer(help="Create teams and invite people to them.", no_args_is_help=True)


@app.command()
def create(
    slug: Annotated[str, typer.Argument(help="Names the team in addresses, such as acme.")],
    owner: Annotated[str, typer.Option(metavar="EMAIL", help="Who is invited as its owner.")],
    name: Annotated[str, typer.Option(help="The name that people see. By default, the slug.")] = "",
) -> None:
    """Create a team and print its owner's invitation link."""
    with calling_services():
        from django.db import transaction

        from teams.access import actor_for_command
        from teams.invitations import invitation_create
        from teams.models import Role
        from teams.teams import team_create_by_command

        with transaction.atomic():
            team = team_create_by_command(slug=slug, name=name)
            link = invitation_create(actor=actor_for_command(team), email=owner, role=Role.OWNER)
    typer.echo(f"Created the team {team.slug}. Send this link to its owner; it works once, for 7 days:", err=True)
    typer.echo(link)


@app.command()
def invite(
    slug: Annotated[str, typer.Argument(help="The team.")],
    email: Annotated[str, typer.Argument(help="Who is invited.")],
    role: Annotated[str, typer.Option(help="member, admin or owner.")] = "member",
) -> None:
    """Print an invitation link, which replaces any earlier one for that address."""
    with calling_services():
        from teams.access import actor_for_command
        from teams.invitations import invitation_create
        from teams.teams import team_named

        typer.echo(invitation_create(actor=actor_for_command(team_named(slug)), email=email, role=role.lower()))
