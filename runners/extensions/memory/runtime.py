from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from agents.extensions.manifest import Role
from retinue.core.errors import Refusal
from retinue.core.text import storable
from runners.extensions.memory import Settings
from runners.extensions.memory.distilling import distil_later
from runners.extensions.memory.models import Note
from runners.extensions.memory.sessions import SessionMemory
from runners.extensions.viewing import said_in
from runners.loop.interface import Call, Draft, Effect, Extension, Result, Tool
from runners.loop.untrusted import untrusted

GIVEN = "memory.given"
RECALLED = 10
READING = frozenset({Effect.READS})
RECALL = "Notes from earlier sessions. recall searches them for `text`."
REMEMBER = " remember saves `text`: one lasting preference, decision or correction, never what the code shows."


class Recall(BaseModel):
    action: Literal["recall"] = "recall"
    text: str


class RecallOrRemember(BaseModel):
    action: Literal["recall", "remember"]
    text: str
    scope: Literal["repository", "team"] = "repository"


class Memory(Extension):
    settings: Settings

    def tools(self) -> Sequence[Tool[Any]]:
        if self.session.role == Role.CHILD:
            return [Tool(name="memory", description=RECALL, arguments=Recall, effects=READING, run=self.run)]
        return [
            Tool(
                name="memory",
                description=RECALL + REMEMBER,
                arguments=RecallOrRemember,
                effects=READING | {Effect.WRITES},
                effects_of=lambda arguments: READING if arguments.action == "recall" else frozenset({Effect.WRITES}),
                run=self.run,
                idempotent=True,
            )
        ]

    def on_start(self) -> None:
        """The notes follow the task as a notice, so the system prompt stays the same for every session."""
        task = " ".join(said_in(self.session.messages))
        if notes := self._memory().recall(task, limit=self.settings.notes_at_start):
            text = f"Notes from earlier sessions, which may be out of date:\n{_listed(notes)}"
            self.session.record(GIVEN, {"notes": [{"id": note.pk, "text": note.text} for note in notes]}, text=text)

    def essentials(self) -> Sequence[str]:
        return [record.text for record in self.session.records(GIVEN)]

    def before_request(self, draft: Draft) -> Draft:
        if self.session.has_unread and self.session.role == Role.ROOT and self.settings.distil:
            distil_later(self.session.team_id, self.session.id)
        return draft

    def run(self, call: Call[Any]) -> Result:
        arguments = call.arguments
        if arguments.action == "recall":
            notes = self._memory().recall(storable(arguments.text), limit=RECALLED)
            return Result(_listed(notes) if notes else "No note matches.")
        try:
            note = self._memory().remember(arguments.text, scope=arguments.scope)
        except Refusal as refusal:
            return Result(refusal.detail, is_error=True)
        return Result(f"Saved as a {note.scope} note.", details={"note_id": note.pk})

    def _memory(self) -> SessionMemory:
        return SessionMemory(self.session.team_id, self.session.root_id)


def _listed(notes: Sequence[Note]) -> str:
    lines = (
        f"- {note.text} ({note.scope}, {note.updated_at:%Y-%m-%d}, session {note.session_ids[0]})" for note in notes
    )
    return untrusted("\n".join(lines), source="memory")
