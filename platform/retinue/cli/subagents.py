from pathlib import Path
from typing import Annotated, Any

import typer

from retinue.cli import catalog, output
from retinue.cli.bootstrap import fail
from retinue.cli.connection import one_line_errors, with_client
from retinue.cli.output import AsJson, DryRun, Row, Yes
from retinue.client.errors import ClientError

app = typer.Typer(help="Manage the team's custom subagents.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The subagent's name or id.")]
DESCRIPTION = typer.Option(help="When the agent should delegate to it.")
INSTRUCTIONS = typer.Option(help="Added to its system prompt.")
MODEL = typer.Option(help="inherit, low, medium, high, xhigh or provider/model.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the custom subagents."""
    rows = catalog.listed("subagent")
    if as_json:
        output.print_json(rows)
    else:
        output.print_table(rows, "name", "model", "description", empty="The team has no custom subagents.")


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a subagent, with its instructions if you may see them."""
    _print(catalog.named("subagent", name), as_json=as_json)


@app.command()
def create(
    name: str,
    description: Annotated[str, DESCRIPTION],
    instructions: Annotated[str, INSTRUCTIONS],
    model: Annotated[str, MODEL] = "inherit",
    as_json: AsJson = False,
) -> None:
    """Create a subagent."""
    fields = {"name": name, "description": description, "instructions": instructions, "model": model}
    _print(with_client(lambda client: client.post("/subagents", **fields)), as_json=as_json)


@app.command()
def edit(
    name: Name,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Its new name.")] = None,
    description: Annotated[str | None, DESCRIPTION] = None,
    instructions: Annotated[str | None, INSTRUCTIONS] = None,
    model: Annotated[str | None, MODEL] = None,
    as_json: AsJson = False,
) -> None:
    """Change some of a subagent's fields."""
    given = {"name": rename, "description": description, "instructions": instructions, "model": model}
    fields = {field: value for field, value in given.items() if value is not None}
    if not fields:
        fail("Give --rename, --description, --instructions or --model.")
    path = f"/subagents/{catalog.named('subagent', name)['id']}"
    _print(with_client(lambda client: client.request("PATCH", path, json=fields)).json(), as_json=as_json)


@app.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete a subagent. Sessions that have started keep it."""
    subagent = catalog.named("subagent", name)
    output.confirm(f"Delete the subagent “{subagent['name']}”?", yes=yes)
    with_client(lambda client: client.request("DELETE", f"/subagents/{subagent['id']}"))
    typer.echo("Deleted.", err=True)


@app.command()
def sync(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="One Markdown file for each subagent.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make the custom subagents match a folder, all or none. Those without a file are deleted."""
    with one_line_errors():
        files = _read_folder(folder)

    def request(**fields: object) -> Any:
        return with_client(lambda client: client.post("/subagents/sync", files=files, **fields))

    plan = request(dry_run=True)
    steps = [step | {"changed": ", ".join(step["changed"])} for step in plan["steps"]]
    if not as_json:
        output.print_table(steps, "action", "name", "file", "changed", empty="The subagents match the folder.")
        output.print_warnings(plan["warnings"])
    if steps and not dry_run:
        output.confirm(f"Go ahead and {_counted(steps)}?", yes=yes)
        plan = request(fingerprint=plan["fingerprint"])
        typer.echo("Done. New sessions get these subagents.", err=True)
    if as_json:
        output.print_json(plan)


def _counted(steps: list[Row]) -> str:
    actions = [step["action"] for step in steps]
    return ", ".join(f"{action} {actions.count(action)}" for action in dict.fromkeys(actions))


def _read_folder(folder: Path) -> list[dict[str, str]]:
    if not folder.is_dir():
        raise ClientError(f"{folder} is not a folder.")
    files = []
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_hidden = any(part.startswith(".") for part in name.parts)
        if path.suffix.lower() in (".md", ".markdown") and path.stem.lower() != "readme" and not is_hidden:
            try:
                files.append({"path": name.as_posix(), "text": path.read_text(encoding="utf-8")})
            except UnicodeDecodeError:
                raise ClientError(f"{path} is not UTF-8. Save it as that.") from None
    if not files:
        raise ClientError(f"{folder} holds no subagent's Markdown file, so syncing it would delete them all.")
    return files


def _print(subagent: Row, *, as_json: bool) -> None:
    if as_json:
        output.print_json(subagent)
        return
    output.print_fields(subagent, "id", "name", "model", "description")
    if "instructions" in subagent:
        output.print_text(f"\n{subagent['instructions']}")
