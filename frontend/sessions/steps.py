"""The rows of a transcript. Each names the template that shows it."""

import difflib
import json
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import Any

from django.template.autoreload import get_template_directories

from agents.llm.messages import ToolCall
from retinue.core.text import storable
from runners.loop.untrusted import unwrapped
from runners.sessions.events import ToolFinished

# The arguments that best say what a call is about.
_SUBJECTS = ("command", "pattern", "path", "url", "name")
SUBJECT_LENGTH = 200
# Comparing lines takes quadratic time at worst, so a longer edit is shown as all removed and all added.
MAX_COMPARED_LINES = 400


@cache
def templates_in(folder: str) -> dict[str, str]:
    """Every app's templates in sessions/<folder>/, by name. A name from a model is looked up here, never on disk."""
    paths = (path for root in get_template_directories() for path in root.glob(f"sessions/{folder}/*.html"))
    return {path.stem: f"sessions/{folder}/{path.name}" for path in sorted(paths, key=lambda path: path.name)}


@dataclass(eq=False, kw_only=True)
class Step:
    seq: int
    index: int = 0  # among the parts of a reply
    template: str
    data: Any

    @property
    def id(self) -> str:
        return f"step-{self.seq}-{self.index}"


@dataclass(eq=False, kw_only=True)
class CallStep(Step):
    data: ToolCall
    started: bool = False
    result: ToolFinished | None = None
    # By kind, the latest record whose data has this call's `call_id`.
    records: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return bool(self.result and self.result.is_error)

    @cached_property
    def output(self) -> str:
        return unwrapped(self.result.text) if self.result else ""

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """Empty if the model wrote anything but a JSON object."""
        try:
            parsed = json.loads(storable(json.dumps(json.loads(self.data.arguments), ensure_ascii=False)))
        except ValueError, RecursionError:
            return {}
        return parsed if isinstance(parsed, dict) else {}

    @property
    def subject(self) -> str:
        values = [*map(self.arguments.get, _SUBJECTS), *self.arguments.values()]
        return next((value[:SUBJECT_LENGTH] for value in values if isinstance(value, str)), "")

    @property
    def input(self) -> str:
        return json.dumps(self.arguments, indent=2, ensure_ascii=False) if self.arguments else self.data.arguments

    @property
    def language(self) -> str:
        return PurePosixPath(self._text("path")).suffix.removeprefix(".")

    @cached_property
    def change(self) -> Change:
        """What a call with `old_text` and `new_text`, or with `content`, does to its file."""
        old, new = self._text("old_text").splitlines(), (self._text("new_text") or self._text("content")).splitlines()
        if not old or max(len(old), len(new)) > MAX_COMPARED_LINES:
            return Change([f"-{line}" for line in old] + [f"+{line}" for line in new])
        # Past the headers, whose line numbers would count from the start of the excerpt.
        return Change(list(difflib.unified_diff(old, new, n=MAX_COMPARED_LINES, lineterm=""))[3:])

    def _text(self, name: str) -> str:
        return str(self.arguments.get(name, ""))


@dataclass(frozen=True)
class Change:
    lines: list[str]

    @property
    def patch(self) -> str:
        return "\n".join(self.lines)

    @property
    def added(self) -> int:
        return sum(line.startswith("+") for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.startswith("-") for line in self.lines)
