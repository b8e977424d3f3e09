import typer

from retinue.cli import doctor, key, master_key, serve, team, user

app = typer.Typer(
    help="Run coding agents for your team.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

for command in (serve.up, serve.web, serve.worker, serve.migrate, doctor.doctor):
    app.command()(command)

app.add_typer(team.app, name="team")
app.add_typer(key.app, name="key")
app.add_typer(user.app, name="user")
app.add_typer(master_key.app, name="master-key")
