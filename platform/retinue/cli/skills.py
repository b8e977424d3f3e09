from typing import Annotated, Any

import typer

from retinue.cli import catalog, output
from retinue.cli.bootstrap import fail
from retinue.cli.connection import with_client
from retinue.cli.output import AsJson, DryRun, Row, Yes
from retinue.client.terminal import safe_line

app = typer.Typer(help="Import, refresh and remove the team's skills.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The skill's name, slug or id.")]
Repository = Annotated[str, typer.Argument(help="owner/name, a clone address, or a link to a folder or file.")]
Ref = Annotated[str, typer.Option(help="A branch, tag or commit.")]


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the team's skills."""
    skills = catalog.listed("skill")
    if as_json:
        output.print_json(skills)
    else:
        _print_skills(skills)


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a skill and where it comes from."""
    skill = catalog.named("skill", name)
    if as_json:
        output.print_json(skill)
        return
    output.print_fields(skill, "id", "name", "slug", "description", "repository", "ref", "commit", "path")
    output.print_warnings(skill["warnings"])


@app.command()
def scan(repository: Repository, ref: Ref = "", as_json: AsJson = False) -> None:
    """List the skills in a GitHub repository."""
    found = _post("/skills/scan", repository=repository, ref=ref)
    if as_json:
        output.print_json(found)
    else:
        output.print_table(found["skills"], "path", "name", "status", "reason", empty="It holds no SKILL.md.")


@app.command("import")
def import_(
    repository: Repository,
    names: Annotated[list[str] | None, typer.Argument(help="Names or paths, as `scan` lists them.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every skill whose name is free.")] = False,
    ref: Ref = "",
    as_json: AsJson = False,
) -> None:
    """Import skills from a GitHub repository, all or none."""
    if bool(names) == everything:
        fail("Name the skills to import, or add --all. `retinue skills scan` lists them.")
    found = _post("/skills/scan", repository=repository, ref=ref)
    inside = f"{found['folder']}/".lstrip("/")
    suggested = [row for row in found["skills"] if row["suggested"] and row["path"].startswith(inside)]
    chosen = [_pick(found["skills"], name) for name in names] if names else suggested
    imported: dict[str, Any] = {"results": [], "warnings": []}
    if chosen:
        source = {field: found[field] for field in ("repository", "ref", "commit")}
        imported = _post("/skills", **source, paths=list(dict.fromkeys(row["path"] for row in chosen)))
    if as_json:
        output.print_json(imported)
        return
    _print_skills(imported["results"], empty="There is nothing new to import.")
    own = [f"{skill['slug']}: {warning}" for skill in imported["results"] for warning in skill["warnings"]]
    refused = [f"{row['path']} is refused: {row['reason']}" for row in found["skills"] if row["status"] == "refused"]
    output.print_warnings([*own, *imported["warnings"], *(refused if everything else [])])


@app.command()
def refresh(name: Name, dry_run: DryRun = False, yes: Yes = False, as_json: AsJson = False) -> None:
    """Show what has changed in a skill's source, then pin exactly that commit."""
    skill = catalog.named("skill", name)
    path = f"/skills/{skill['id']}/refresh"
    plan = _post(path, dry_run=True)
    for change in plan["changes"]:
        lines = (f"{change['status']} {change['path']}", change["note"], change["patch"])
        output.print_text("\n".join(filter(None, lines)), err=as_json)
    output.print_warnings(plan["warnings"])
    if not plan["changed"]:
        output.print_text(f"{skill['slug']} is up to date.", err=True)
    elif not dry_run:
        output.confirm(f"Pin {skill['slug']} to {plan['commit'][:7]}?", yes=yes)
        plan = _post(path, commit=plan["commit"])
        output.print_text(f"Pinned {skill['slug']} to {plan['commit'][:7]}.", err=True)
    if as_json:
        output.print_json(plan)


@app.command()
def remove(name: Name, yes: Yes = False) -> None:
    """Take a skill out of new sessions."""
    skill = catalog.named("skill", name)
    output.confirm(f"Remove the skill {skill['slug']}?", yes=yes)
    with_client(lambda client: client.request("DELETE", f"/skills/{skill['id']}"))
    typer.echo("Removed.", err=True)


def _post(path: str, /, **body: Any) -> Any:
    return with_client(lambda client: client.post(path, **body))


def _pick(rows: list[Row], name: str) -> Row:
    with_folders = [{**row, "folder": row["path"].rpartition("/")[0]} for row in rows]
    matches = catalog.matching(with_folders, name.strip().rstrip("/"), "path", "folder", "name", "slug")
    if not matches:
        fail(f"The repository has no skill “{safe_line(name)}”. See `retinue skills scan`.")
    best = [row for row in matches if row["suggested"]] or matches
    if len(best) > 1:
        fail(safe_line(f"Several skills are called “{name}”. Give its path: {', '.join(row['path'] for row in best)}"))
    return best[0]


def _print_skills(skills: list[Row], *, empty: str = "The team has no skills.") -> None:
    rows = [{**skill, "commit": skill["commit"][:7]} for skill in skills]
    output.print_table(rows, "slug", "repository", "commit", "description", empty=empty)
