"""Prints a session's events as they come, and keeps what is still under way."""

import json
from dataclasses import dataclass
from typing import Any

from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from retinue.client.chat.screen import PARSER, Screen, line, markdown
from retinue.client.terminal import revealed, safe, safe_line
from retinue.client.types import Event

_SUBJECTS = ("command", "pattern", "path", "url", "name", "subagent", "action")
_ERROR_LINES = 4
# Past this, a block that is still being written is not parsed again at each line.
_LONGEST_PARSED = 20_000
_RECORDS = {
    "compaction.done": "Compacted from about {before:,} to {after:,} tokens.",
    "prewalk.switched": "Switched to {model} {why}.",
    "skill.called": "Loaded the skill /{name}.",
    "context.loaded": "Loaded the instructions in {path}.",
    "workspace.progress": "{text}",
    "workspace.restored": "The workspace was restored from its last checkpoint.",
    "verify.progress": "{text}",
    "verify.verdict": "Verification: {verification}. {note}",
}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str

    @property
    def subject(self) -> str:
        try:
            values = dict(json.loads(self.arguments))
        except ValueError, TypeError:
            return ""
        return safe_line(next((str(values[name]) for name in _SUBJECTS if name in values), "")[:500])


class Transcript:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.draft = ""  # the part of the reply being written that is not printed yet
        self._printed = ""
        self._calls: dict[tuple[str, str], Call] = {}
        self.last_call: tuple[Call, str] | None = None
        self.doing = ""
        self.children: dict[str, tuple[str, str]] = {}  # for each at work, its subagent and what it is doing
        self.requests: dict[str, dict[str, Any]] = {}
        self.tasks: list[dict[str, Any]] = []

    def add(self, event: Event) -> None:
        data = event.data
        match event.type:
            case "message.assistant":
                for part in data["parts"]:
                    if part["kind"] == "tool_call":
                        self._calls[event.session, part["id"]] = Call(part["name"], part["arguments"])
            case "request.opened":
                self.requests[data["request_id"]] = data
            case "request.closed":
                title = self.requests.pop(data["request_id"], {}).get("title", "")
                answers = "; ".join(data["answers"]) or title
                self._screen.say(f"{data['outcome'].capitalize()}: {answers}\n{data['note']}".strip())
        if event.subagent:
            self._add_from_child(event, event.subagent)
        else:
            self._add_from_root(event)

    def _add_from_root(self, event: Event) -> None:
        data, screen = event.data, self._screen
        match event.type:
            case "delta" if data["kind"] == "text":
                self._write(data["text"])
            case "message.user":
                screen.show("", Text.assemble(("› ", "bold cyan"), (safe(data["text"]), "bold")), "")
            case "message.assistant":
                # Deltas can be missed, and then the whole reply is printed.
                self._print_block(data["text"].removeprefix(self._printed))
                self.draft = self._printed = ""
            case "tool.started":
                self.doing = self._named(event)
            case "tool.finished":
                self._print_call(self._calls.pop((event.session, data["call_id"]), Call(data["name"], "")), data)
            case "model.retrying":
                self.draft = self._printed = ""
                screen.say(f"{data['reason']} Trying again.", "yellow")
            case "record" if data["kind"] == "tasks.changed":
                self.tasks = data["data"]["tasks"]
            case "record" if data["kind"] == "compaction.done" and data["data"]["step"] == "none":
                screen.say("There was nothing to compact.")
            case "record" if data["kind"] in _RECORDS:
                screen.say(_RECORDS[data["kind"]].format_map(data["data"]).replace("not_checked", "not checked"))
            case "session.status":
                self.draft = self._printed = self.doing = ""
                if data["status"] == "cancelled":
                    screen.say("Stopped.", "yellow")
                elif data["error"]:
                    screen.say(data["error"], "red")

    def _add_from_child(self, event: Event, subagent: str) -> None:
        if event.is_ending:
            self.children.pop(event.session, None)
            status, error = event.data["status"], event.data["error"] or ""
            mark = ("↳ ", "green" if status == "completed" else "red")
            self._screen.show(line(mark, (subagent, "bold"), (f" {status}. {error}", "dim")))
        elif event.type == "tool.started":
            self.children[event.session] = (subagent, self._named(event))
        elif event.type in ("message.user", "tool.finished"):
            self._calls.pop((event.session, event.data.get("call_id", "")), None)
            self.children[event.session] = (subagent, "thinking")

    def _named(self, started: Event) -> str:
        call = self._calls.get((started.session, started.data["call_id"]), Call(started.data["name"], ""))
        return f"{call.name} {call.subject}"

    def _write(self, text: str) -> None:
        """Print each Markdown block once the next has begun, since nothing can change it then."""
        self.draft += text
        if "\n" not in text or len(self.draft) > _LONGEST_PARSED:
            return
        lines = self.draft.split("\n")
        blocks = PARSER.parse("\n".join(lines[:-1]).replace("\r", " "))
        starts = [block.map[0] for block in blocks if block.level == 0 and block.map]
        if len(starts) > 1:
            settled = "\n".join(lines[: starts[-1]]) + "\n"
            self._print_block(settled)
            self._printed, self.draft = self._printed + settled, self.draft[len(settled) :]

    def _print_block(self, text: str) -> None:
        if text.strip():
            self._screen.show(markdown(text), "")

    def _print_call(self, call: Call, result: dict[str, Any]) -> None:
        self.doing, self.last_call = "", (call, result["text"])
        lines = safe(result["text"]).splitlines()
        size = f"  {len(lines)} lines" if len(lines) > 1 else ""
        mark = ("✗ ", "red") if result["is_error"] else ("✓ ", "green")
        self._screen.show(line(mark, (call.name, "bold"), f" {call.subject}", (size, "dim")))
        if result["is_error"]:
            self._screen.show(*(line((f"    {each[:500]}", "dim")) for each in lines[-_ERROR_LINES:]))

    def unfold(self) -> None:
        if self.last_call:
            call, output = self.last_call
            heading = Text.assemble((safe(call.name), "bold"), " ", safe(call.arguments))
            self._screen.show(heading, Padding(Text(safe(output), "dim"), (0, 0, 1, 4), expand=False))


def request_panel(request: dict[str, Any], answered: int) -> Panel:
    """An approval, or the next of some questions."""
    if questions := request["questions"]:
        question = questions[answered]
        choices = [f"\n  {number}. {safe(each)}" for number, each in enumerate(question["choices"], 1)]
        body = Text.assemble((safe(question["text"]), "bold"), *choices)
        title = f"Question {answered + 1} of {len(questions)}"
        hint = "Type a number, or your own answer" if choices else "Type your answer"
    else:
        body = Text.assemble((revealed(request["title"]), "bold"), "\n", revealed(request["detail"]))
        title, hint = "Approval", "/approve or /deny, with a note if you like"
    return Panel(body, title=title, title_align="left", subtitle=hint, subtitle_align="left", border_style="yellow")
