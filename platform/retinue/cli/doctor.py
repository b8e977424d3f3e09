import typer

from retinue.cli.bootstrap import load_django, refusals_reported


def doctor() -> None:
    """Check the database, broker, git, sandbox, keys and model variables, and name the fix for each failure."""
    load_django()

    from django.conf import settings

    from agents.providers import environment
    from retinue.server import checks, schema
    from runners.sandbox import find_problem

    database = checks.database_reachable()
    if not database and settings.RETINUE_EMBEDDED:
        with refusals_reported():
            schema.migrate()
    database = database or checks.database_current()
    problems = {
        "database": database,
        "broker": checks.broker_reachable(),
        "git": checks.git_installed(),
        "sandbox": find_problem(),
        "keys": "They are checked against the database, so mend that first." if database else checks.keys_match(),
        "model variables": environment.find_problem(),
    }
    for name, problem in problems.items():
        typer.echo(f"FAILED  {name}: {problem}" if problem else f"ok      {name}")
    if any(problems.values()):
        raise typer.Exit(1)
