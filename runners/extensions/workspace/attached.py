"""Copies attached files into the sandbox, again whenever a restored workspace lacks them."""

from collections.abc import Sequence

from runners.extensions.workspace import shell
from runners.loop.interface import SessionView
from runners.sandbox import SandboxError
from runners.sessions.attachments import content_of
from runners.sessions.events import FileRef

_LIST_MISSING = 'i=0; for path; do [ -e "$path" ] || echo $i; i=$((i + 1)); done'
_WRITE = 'mkdir -p "${1%/*}" && cat > "$1.part" && mv -f "$1.part" "$1"'


def place(session: SessionView, files: Sequence[FileRef]) -> None:
    try:
        missing = shell.run(session, _LIST_MISSING, *(file.path for file in files), most=100_000).output.split()
        for index, file in enumerate(files):
            if b"%d" % index in missing:
                outcome = shell.run(session, _WRITE, file.path, stdin=content_of(session.team_id, file), seconds=60)
                if not outcome.succeeded:
                    raise SandboxError(f"{file.path}: {outcome.output.decode(errors='replace') or outcome.ending}")
    except SandboxError as error:
        text = f"Some attached files could not be put in the sandbox. {error}"
        session.record("attachments.failed", {}, text=text, internal=True)
