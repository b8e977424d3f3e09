import re
from dataclasses import replace
from typing import Any

from agents.usage.savings import trimming_record
from runners.extensions.output_trimming.commands import is_report
from runners.extensions.output_trimming.folding import trimmed
from runners.extensions.workspace import notes
from runners.extensions.workspace.runtime import MAX_COMMAND_OUTPUT
from runners.loop.interface import Call, Extension, Result

# Below this, the pointer to the file would eat the gain.
LEAST_SAVED = 500

_NAMES_A_FAILURE = re.compile(r"\b(?:FAIL|FAILED|ERROR|CONFLICT|not ok|error|panicked)\b|✖|✕|^E  ")


class OutputTrimming(Extension):
    def after_tool(self, call: Call[Any], result: Result) -> Result:
        whole = result.whole or result.text
        if call.tool.name != "bash" or len(whole) <= LEAST_SAVED or not is_report(call.arguments.command):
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


def _within_limit(text: str) -> str:
    """Where even the failures are too long, keep both ends, and between them the lines that name one."""
    if len(text) <= MAX_COMMAND_OUTPUT:
        return text
    third = MAX_COMMAND_OUTPUT // 3
    middle = text[third:-third].split("\n")
    named = "\n".join(dict.fromkeys(line[:300] for line in middle if _NAMES_A_FAILURE.search(line)))[:third]
    gap = f"[{len(middle):,} lines are only in the file. Failures named among them:]"
    return f"{text[:third]}\n{gap}\n{named}\n[End of that part.]\n{text[-third:]}"
