import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from retinue.core.ids import new_id
from retinue.core.text import storable
from runners.extensions.viewing import has_extension
from runners.extensions.workspace import arguments, attached, changes
from runners.extensions.workspace.calling import FILES, PATCH, SEARCH, as_result, call_inside
from runners.extensions.workspace.outcomes import cut_to, explain, output_text
from runners.extensions.workspace.scripts.patch import read_patch
from runners.loop.interface import Call, Effect, Extension, Result, Tool
from runners.sandbox import Ending, Outcome
from runners.sandbox.layout import WORKSPACE

MAX_COMMAND_OUTPUT = 30_000
MAX_CAPTURED_OUTPUT = 2_000_000
MAX_READ_BYTES = 50_000
MAX_SEARCH_BYTES = 20_000
MAX_SEARCH_RESULTS = 200
# Linux refuses an argument over 128 KB, so a longer command goes by standard input.
_LONGEST_ARGUMENT = 100_000
_IS_GPT = re.compile(r"(?:^|[/.:])(?:gpt-|codex)", re.IGNORECASE)
_PATCH_FORMAT = """Edit files, all or none. The form:
*** Begin Patch
*** Update File: path
*** Move to: path (optional)
@@ enclosing line (optional)
 context
-old
+new
*** Add File: path
+line
*** Delete File: path
*** End Patch"""


class Workspace(Extension):
    # Kept for the next command's result, since a file tool's must stay exact.
    _killed_in_background: Ending | None = None
    _attachments_placed = 0

    def prompt(self) -> str:
        return (
            f"You work in a Linux sandbox, without root. Relative paths start at {WORKSPACE}. "
            f"Only {WORKSPACE}, your home folder and /tmp are writable."
        ) + (f" {WORKSPACE} is a clone of {name}, without a remote." if (name := self.session.repository) else "")

    def tools(self) -> Sequence[Tool[Any]]:
        return [
            _tool(
                self.bash,
                arguments.Bash,
                Effect.RUNS,
                f"Run a command in a new shell in {WORKSPACE}, with no input. Long output loses its middle. "
                "A process started with & stays up for later commands; send its output to a file.",
            ),
            _tool(self.read, arguments.Read, Effect.READS, "Read a text file, or `limit` lines of it."),
            _tool(self.write, arguments.Write, Effect.WRITES, "Create or overwrite a file, making its folders."),
            _tool(self.apply_patch, arguments.ApplyPatch, Effect.WRITES, _PATCH_FORMAT)
            if self._edits_by_patch
            else _tool(
                self.edit,
                arguments.Edit,
                Effect.WRITES,
                "Replace old_text in a file. It must match exactly, and only once unless replace_all is set.",
            ),
            _tool(
                self.grep,
                arguments.Grep,
                Effect.READS,
                "Search files for a Perl regular expression, skipping what .gitignore lists. Gives path:line:text.",
            ),
            _tool(
                self.find,
                arguments.Find,
                Effect.READS,
                "List files that match a glob, such as *.py or src/**/*.{ts,tsx}, skipping what .gitignore lists.",
            ),
        ]

    def before_tool(self, call: Call[Any]) -> None:
        if fresh := self.session.attachments[self._attachments_placed :]:
            attached.place(self.session, fresh)
            self._attachments_placed += len(fresh)

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        changes.note(self.session, call, result)
        return result

    def essentials(self) -> Sequence[str]:
        return [changes.describe(self.session)]

    def bash(self, call: Call[arguments.Bash]) -> Result:
        command, stdin = call.arguments.command, b""
        if "\0" in command:
            return Result("A command cannot hold a NUL character. Write it as \\0 for printf.", is_error=True)
        if len(encoded := command.encode(errors="replace")) > _LONGEST_ARGUMENT:
            command, stdin = 'eval "$(cat)"', encoded
        timeout = min(call.arguments.timeout, arguments.MAX_TIMEOUT_SECONDS)
        outcome = self.session.sandbox.run(
            ["bash", "-c", command],
            call_id=call.key,
            stdin=stdin,
            timeout=timeout,
            interrupt=self.session.interrupt,
            max_output=MAX_CAPTURED_OUTPUT,
            may_last=self._keeps_jobs and self.session.sandbox.has_room_for_job,
        )
        self._killed_in_background = outcome.killed_in_background or self._killed_in_background
        shown = self._worded(cut_to(outcome, MAX_COMMAND_OUTPUT), timeout)
        if len(outcome.output) > MAX_COMMAND_OUTPUT:
            shown = replace(shown, whole=self._worded(outcome, timeout).text)
        self._killed_in_background = None
        return shown

    def _worded(self, outcome: Outcome, timeout: float) -> Result:
        text = output_text(outcome)
        if cap := self._killed_in_background:
            text = f"[A background process was killed, because the sandbox passed its {cap} limit.]\n{text}"
        details = {"exit_code": outcome.exit_code, "ending": outcome.ending.value, "dropped": outcome.dropped}
        if outcome.succeeded:
            return Result(text or "[No output.]", details=details)
        reason = explain(outcome, self.session.sandbox.limits, timeout)
        failed = outcome.ending is not Ending.RUNNING
        return Result(f"{text.rstrip()}\n[{reason}]".lstrip("\n"), is_error=failed, details=details)

    def read(self, call: Call[arguments.Read]) -> Result:
        offset, limit = max(call.arguments.offset, 1), min(call.arguments.limit, arguments.MAX_LINES)
        return self._script([FILES], call, offset=offset, limit=limit, max_bytes=MAX_READ_BYTES)

    def write(self, call: Call[arguments.Write]) -> Result:
        return self._script([FILES], call)

    def edit(self, call: Call[arguments.Edit]) -> Result:
        return self._script([FILES], call)

    def apply_patch(self, call: Call[arguments.ApplyPatch]) -> Result:
        try:
            files = read_patch(call.arguments.patch)
        except SystemExit as refusal:
            return Result(str(refusal), is_error=True)
        paths = [storable(path) for file in files for path in (file.path, file.move_to) if path]
        return replace(self._script([FILES, PATCH], call), details={"paths": paths})

    def grep(self, call: Call[arguments.Grep]) -> Result:
        return self._script([SEARCH], call, limit=MAX_SEARCH_RESULTS, max_bytes=MAX_SEARCH_BYTES)

    def find(self, call: Call[arguments.Find]) -> Result:
        return self._script([SEARCH], call, limit=MAX_SEARCH_RESULTS, max_bytes=MAX_SEARCH_BYTES)

    def _script(self, modules: Sequence[str], call: Call[Any], **settings: int) -> Result:
        """Call the function named like the tool, inside the sandbox."""
        values = call.arguments.model_dump() | settings
        if values.get("path") == "":
            values["path"] = "."
        call_id = new_id() if call.tool.only_reads else call.key
        outcome = call_inside(self.session, modules, call.tool.name, values, call_id=call_id)
        self._killed_in_background = outcome.killed_in_background or self._killed_in_background
        return as_result(self.session, outcome)

    @property
    def _edits_by_patch(self) -> bool:
        """The first model decides, since the tool list outlasts a change of model."""
        fixed = self.session.tool_names
        return "apply_patch" in fixed if fixed else bool(_IS_GPT.search(self.session.model.name))

    @cached_property
    def _keeps_jobs(self) -> bool:
        """A command may outlast its time-out only if the agent can then reach it."""
        return has_extension(self.session, "background-bash")


def _tool(run: Callable[[Call[Any]], Result], model: type[BaseModel], effect: Effect, description: str) -> Tool[Any]:
    return Tool(name=run.__name__, description=description, arguments=model, effects=frozenset({effect}), run=run)
