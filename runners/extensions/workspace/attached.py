"""Copies attached files into the sandbox, again whenever a restored workspace lacks them."""

from collections.abc import Sequence

from retinue.core.database import release_connection
from retinue.core.ids import new_id
from runners.loop.interface import SessionView
from runners.sandbox import Outcome, SandboxError
from runners.sessions.attachments import content_of
from runners.sessions.events import FileRef

_LIST_MISSING = 'i=0; for path; do [ -e "$path" ] || echo $i; i=$((i + 1)); done'
_WRITE = 'mkdir -p "${1%/*}" && cat > "$1.part" && mv -f "$1.part" "$1"'


def place(session: SessionView, files: Sequence[FileRef]) -> None:
    try:
        missing = _shell(session, _LIST_MISSING, [file.path for file in files]).output.split()
        for index, file in enumerate(files):
            if b"%d" % index in missing:
                outcome = _shell(session, _WRITE, [file.path], content_of(session.team_id, file))
                if not outcome.succeeded:
                    raise SandboxError(f"{file.path}: {outcome.output.decode(errors='replace') or outcome.ending}")
    except SandboxError as error:
        text = f"Some attached files could not be put in the sandbox. {error}"
        session.record("attachments.failed", {}, text=text, internal=True)


def _shell(session: SessionView, script: str, paths: Sequence[str], stdin: bytes = b"") -> Outcome:
    release_connection()
    argv = ["/bin/sh", "-c", script, "sh", *paths]
    return session.sandbox.run(
        argv, call_id=new_id(), stdin=stdin, timeout=60, interrupt=session.interrupt, max_output=100_000
    )
