"""Which files a session has changed, for an agent whose conversation no longer shows it."""

from typing import Any

from runners.extensions.workspace import shell
from runners.loop.interface import Call, Effect, Result, SessionView
from runners.sandbox.layout import WORKSPACE

WRITTEN = "workspace.written"
MAX_LISTED = 200


def note(session: SessionView, call: Call[Any], result: Result) -> None:
    if Effect.WRITES in call.tool.effects and not result.is_error:
        for path in paths_named(call, result):
            session.record(WRITTEN, {"path": path.removeprefix(f"{WORKSPACE}/")}, internal=True)


def paths_named(call: Call[Any], result: Result) -> list[str]:
    """A file tool's path, or those in a patch."""
    path = getattr(call.arguments, "path", None)
    return [path] if isinstance(path, str) else list((result.details or {}).get("paths", ()))


def describe(session: SessionView) -> str:
    """The file tools' changes, latest first, and then what git sees of the commands'."""
    written = [record.data["path"] for record in reversed(session.records(WRITTEN))]
    script = (
        f"git --no-optional-locks -c core.quotePath=false status --porcelain 2>/dev/null | head -n {MAX_LISTED + 1}"
    )
    status = shell.output(session, script, most=100_000) or ""
    paths = list(dict.fromkeys([*written, *(line[3:] for line in status.splitlines())]))
    more = ", and more" if len(paths) > MAX_LISTED else ""
    return f"Files changed so far: {', '.join(paths[:MAX_LISTED])}{more}" if paths else ""
