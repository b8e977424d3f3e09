"""Calls a function of one of the server's modules inside the sandbox."""

import marshal
from collections.abc import Mapping, Sequence

from runners.extensions.workspace.outcomes import explain, output_text
from runners.loop.interface import Result, SessionView
from runners.sandbox import Ending, Outcome
from runners.sandbox.layout import HOME, PYTHON
from runners.sandbox.protocol import compiled

FILES, PATCH, SEARCH = (f"{__package__}.scripts.{name}" for name in ("files", "patch", "search"))
SECONDS = 60
MAX_OUTPUT = 51_000

_CALL = """
import marshal, sys
modules, function, arguments = marshal.loads(sys.stdin.buffer.read())
for name, code in modules:
    module = sys.modules[name] = type(sys)(name)
    exec(code, vars(module))
try:
    sys.stdout.buffer.write(getattr(module, function)(**arguments).encode(errors="surrogateescape"))
except (OSError, ValueError) as error:
    path = arguments.get("path") or getattr(error, "filename", None) or function
    sys.exit(f"{path}: {getattr(error, 'strerror', error)}.")
"""


def call_inside(
    session: SessionView,
    modules: Sequence[str],
    function: str,
    arguments: Mapping[str, object],
    *,
    call_id: str,
    timeout: float = SECONDS,
    max_output: int = MAX_OUTPUT,
) -> Outcome:
    """The function is in the last module, which may import from the others."""
    codes = [(name, compiled(*name.rsplit(".", 1))) for name in modules]
    values = dict(arguments)
    if isinstance(path := values.get("path"), str) and path.partition("/")[0] == "~":
        values["path"] = HOME + path[1:]
    return session.sandbox.run(
        [*PYTHON, "-c", _CALL],
        call_id=call_id,
        stdin=marshal.dumps((codes, function, values)),
        timeout=timeout,
        interrupt=session.interrupt,
        max_output=max_output,
    )


def as_result(session: SessionView, outcome: Outcome) -> Result:
    if outcome.ending is not Ending.EXITED or not outcome.output:
        return Result(explain(outcome, session.sandbox.limits, SECONDS), is_error=True)
    text = output_text(outcome)
    return Result(text) if outcome.succeeded else Result(text.rstrip(), is_error=True)
