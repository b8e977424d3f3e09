import sys
from typing import TYPE_CHECKING, Annotated

import typer

from retinue.cli.connection import with_client
from retinue.cli.output import AsJson, Row, SessionId, Yes, confirm, print_fields, print_json, print_table, print_text

if TYPE_CHECKING:
    from retinue.client.types import Session

app = typer.Typer(help="List, read, steer and publish sessions.", no_args_is_help=True)

_FIELDS = ("id", "title", "status", "error", "verification", "model", "repository", "started_by", "created", "cost")


@app.command("list")
def list_(
    status: Annotated[str, typer.Option(help="queued, running, waiting, completed, failed or cancelled.")] = "",
    parent: Annotated[str, typer.Option(metavar="ID", help="List this session's children.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="At most this many.")] = 30,
    as_json: AsJson = False,
) -> None:
    """List sessions, newest first."""
    from retinue.client.types import Session

    query = {name: value for name, value in {"status": status.lower(), "parent": parent}.items() if value}
    rows = with_client(lambda client: client.rows("/sessions", most=limit, **query))
    if as_json:
        print_json(rows)
        return
    described = [_described(Session.of(row)) for row in rows]
    print_table(described, "id", "status", "created", "cost", "title", empty="There are no such sessions.")


@app.command()
def show(session_id: SessionId, as_json: AsJson = False) -> None:
    """Show a session and its last answer."""
    session = with_client(lambda client: client.session(session_id))
    if as_json:
        print_json(session.whole)
        return
    print_fields(_described(session), *_FIELDS)
    if session.result:
        print_text(f"\n{session.result}")


@app.command()
def events(session_id: SessionId, as_json: AsJson = False) -> None:
    """List a session's events."""
    rows = with_client(lambda client: client.rows(_path(session_id, "/events"), limit=1000))
    if as_json:
        print_json(rows)
        return
    telling = ("text", "title", "status", "outcome", "reason", "name", "kind")
    about = [row | {"about": next(filter(None, map(row["data"].get, telling)), "")} for row in rows]
    print_table(about, "seq", "type", "about", empty="Nothing has happened yet.")


@app.command()
def send(
    session_id: SessionId,
    text: Annotated[str, typer.Argument(help="The message.")],
    queue: Annotated[bool, typer.Option("--queue", help="Hold it until the agent has answered.")] = False,
) -> None:
    """Send a message, without waiting for the answer."""
    with_client(lambda client: client.send(session_id, text, mode="queue" if queue else "steer"))
    typer.echo("Sent.", err=True)


@app.command()
def stop(session_id: SessionId) -> None:
    """Stop a session and its children."""
    with_client(lambda client: client.cancel(session_id))
    typer.echo("Told it to stop.", err=True)


@app.command()
def delete(session_id: SessionId, yes: Yes = False) -> None:
    """Delete a session with its transcript and its workspace."""
    session = with_client(lambda client: client.session(session_id))
    confirm(f"Delete “{session.title or session.id}” and its workspace?", yes=yes)
    with_client(lambda client: client.request("DELETE", _path(session_id)))
    typer.echo("Deleted.", err=True)


@app.command()
def diff(session_id: SessionId, as_json: AsJson = False) -> None:
    """List the files that a session has changed."""
    changes = with_client(lambda client: client.get(_path(session_id, "/diff")))
    if as_json:
        print_json(changes)
        return
    print_table(changes["files"], "path", "status", "additions", "deletions", empty="Nothing has changed.")
    if more := changes["file_count"] - len(changes["files"]):
        typer.echo(f"and {more:,} more")
    for path in changes["unsaved"]:
        print_text(f"Warning: {path} is too large to be saved.", err=True)


@app.command()
def patch(session_id: SessionId) -> None:
    """Print a session's patch: exact into a file or a pipe, and made safe for a terminal."""
    content = with_client(lambda client: client.request("GET", _path(session_id, "/patch"))).content
    if sys.stdout.isatty():
        print_text(content.decode(errors="replace"))
    else:
        typer.echo(content, nl=False)


@app.command()
def publish(
    session_id: SessionId,
    title: Annotated[str, typer.Option(help="By default, the session's.")] = "",
    body: Annotated[str, typer.Option(help="By default, the agent's last answer.")] = "",
    as_json: AsJson = False,
) -> None:
    """Open or update a session's pull request, and print its address."""
    published = with_client(lambda client: client.post(_path(session_id, "/publish"), title=title, body=body))
    if as_json:
        print_json(published)
    else:
        print_text(published["pull_request_url"])


def _path(session_id: str, rest: str = "") -> str:
    from retinue.client.api import session_path

    return session_path(session_id, rest)


def _described(session: Session) -> Row:
    return session.whole | {
        "status": f"waiting for {session.waiting_for}" if session.waiting_for else session.status,
        "created": f"{session.created_at.astimezone():%Y-%m-%d %H:%M}",
        "cost": None if session.total_cost is None else f"${session.total_cost:,.2f}",
    }
