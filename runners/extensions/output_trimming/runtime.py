import re
from dataclasses import replace
from typing import Any

from agents.usage.savings import trimming_record
from runners.extensions.output_trimming.commands import is_report
from runners.extensions.output_trimming.folding import trimmed
from runners.extensions.workspace import notes
from runners.extensions.workspace.runtime import MAX_COMMAND_OUTPUT
from runners.loop.interface import Call, Extension, Result

REPORTING_JOB = "trimming.job"
# Below this, the pointer to the file would eat the gain.
LEAST_SAVED = 500

_NAMES_A_FAILURE = re.compile(r"\b(?:FAIL|FAILED|ERROR|CONFLICT|not ok|error|panicked)\b|✖|✕|^E  ")


class OutputTrimming(Extension):
    def after_tool(self, call: Call[Any], result: Result) -> Result:
        whole = result.whole or result.text
        self._note_job(call, result)
        if len(whole) <= LEAST_SAVED or not self._shows_report(call):
            return result
        short = trimmed(whole)
        if len(whole) - len(short) < LEAST_SAVED and not result.whole:
            return result
        if not notes.save(self.session, [whole]):
            return result
        text = f"[Trimmed. The full output is in {notes.path_of(whole)}]\n{_within_limit(short)}"
        # Against what the model would have been sent, which for a long log is not the whole.
        saved = len(result.text.encode()) - len(text.encode())
        if saved > 0:
            trimming_record(team_id=self.session.team_id, model=self.session.model, removed_bytes=saved)
        return replace(result, text=text, details={**(result.details or {}), "trimmed_from": len(whole.encode())})

    def _note_job(self, call: Call[Any], result: Result) -> None:
        """The calls that read a job's output name only its number."""
        if (number := (result.details or {}).get("job")) and self._shows_report(call):
            self.session.record(REPORTING_JOB, {"id": number}, internal=True)

    def _shows_report(self, call: Call[Any]) -> bool:
        match call.tool.name, getattr(call.arguments, "action", None):
            case ("bash", _) | ("job", "start"):
                return is_report(call.arguments.command)
            case "job", action if action != "list":
                return any(each.data["id"] == call.arguments.id for each in self.session.records(REPORTING_JOB))
        return False


def _within_limit(text: str) -> str:
    """Where even the failures are too long, keep both ends, and between them the lines that name one."""
    if len(text) <= MAX_COMMAND_OUTPUT:
        return text
    third = MAX_COMMAND_OUTPUT // 3
    middle = text[third:-third].split("\n")
    named = "\n".join(dict.fromkeys(line[:300] for line in middle if _NAMES_A_FAILURE.search(line)))[:third]
    gap = f"[{len(middle):,} lines are only in the file. Failures named among them:]"
    return f"{text[:third]}\n{gap}\n{named}\n[End of that part.]\n{text[-third:]}"
