import typer

from retinue.cli import (
    acp,
    apply,
    backup,
    doctor,
    key,
    login,
    master_key,
    run,
    savings,
    serve,
    sessions,
    skills,
    subagents,
    team,
    user,
)

app = typer.Typer(
    help="Run coding agents for your team.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    run.run,
    login.login,
    login.logout,
    serve.up,
    serve.web,
    serve.worker,
    serve.migrate,
    doctor.doctor,
    backup.backup,
    backup.restore,
    backup.move,
):
    app.command()(command)

for client_command in (apply.apply, acp.acp, savings.savings):
    app.command()(client_command)

app.add_typer(sessions.app, name="sessions")
app.add_typer(skills.app, name="skills")
app.add_typer(subagents.app, name="subagents")
app.add_typer(team.app, name="team")
app.add_typer(key.app, name="key")
app.add_typer(user.app, name="user")
app.add_typer(master_key.app, name="master-key")
