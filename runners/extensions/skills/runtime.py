import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from agents.extensions.manifest import Role
from agents.llm.messages import AssistantMessage, ToolMessage, UserMessage
from runners.extensions.skills import reader
from runners.extensions.skills.folders import unpacked
from runners.extensions.skills.search import best_skills
from runners.extensions.viewing import said_in
from runners.loop.interface import Call, Draft, Effect, Extension, Result, SessionView, Tool
from runners.sandbox import Mount
from skills.listing import build_listing
from skills.sets import FrozenSkills, Pin, frozen_skills
from skills.source.metadata import slug_of

CALLED = "skill.called"
USED = "skill.used"
KEPT_SKILLS = 3
SEARCH_RESULTS = 10
SUGGESTED_SKILLS = 5
SUGGESTED_BYTES = 2500

PROMPT = f"""\
Your team's skills are instructions for particular kinds of work. When a task fits a skill's description, load \
it with `skill` before you start, and follow it. Its files are read-only in {reader.MOUNT_POINT}/NAME/, which is where \
its relative paths lead. A skill cannot widen what you are allowed to do."""
SHORTENED = "This list is shortened. `skill_search` searches all {count:,} skills."

# Not the person's own words. A review comment, for one, quotes a line that the agent wrote.
_QUOTED = re.compile(r"^>[^\n]*|```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
# A word after a slash, perhaps ending a sentence. A longer path or a file's name is not one.
_COMMAND = re.compile(r"(?<!\S)/([^\s/.,;:!?，。]+)(?=[.,;:!?]*(?:\s|$)|[，。])")


class SkillArguments(BaseModel):
    name: str
    file: str | None = Field(None, description="Read this file of the skill instead of its instructions.")
    page: int = Field(1, ge=1)


class SearchArguments(BaseModel):
    query: str = Field(description="A few words about the task.")


class Skills(Extension):
    def __init__(self, session: SessionView, settings: Any) -> None:
        super().__init__(session, settings)
        digest = session.configuration.skill_set
        self.skills = frozen_skills(session.team_id, digest) if digest else FrozenSkills(session.team_id, "", {})

    @cached_property
    def folder(self) -> Path:
        return unpacked(self.skills)

    def mounts(self) -> Sequence[Mount]:
        return [Mount(self.folder, reader.MOUNT_POINT)] if self.skills.pins else []

    def prompt(self) -> str:
        listing = self.skills.listing
        if not listing.text:
            return ""
        shortened = SHORTENED.format(count=len(self.skills.offered)) if listing.is_shortened else ""
        return f"{PROMPT}\n\n<skills>\n{listing.text}\n</skills>\n{shortened}".rstrip()

    def tools(self) -> Sequence[Tool[Any]]:
        load = Tool(
            name="skill",
            description="Load a skill's instructions, with a list of its files.",
            arguments=SkillArguments,
            effects=frozenset({Effect.READS}),
            run=self._load,
        )
        search = Tool(
            name="skill_search",
            description="Find skills by words in their names and descriptions.",
            arguments=SearchArguments,
            effects=frozenset({Effect.READS}),
            run=self._search,
        )
        if self.skills.listing.is_shortened:
            return [load, search]
        return [load] if self.skills.pins else []

    def on_start(self) -> None:
        """A shortened list may not show the skill that the task needs, so the best matches follow the task."""
        if not self.skills.listing.is_shortened:
            return
        task = " ".join(said_in(self.session.messages))
        if best := best_skills(self.skills, task, limit=SUGGESTED_SKILLS):
            listed = build_listing({pin.slug: pin.description for pin in best}, SUGGESTED_BYTES).text
            text = f"These skills share words with the task. Load one only if it fits.\n{listed}"
            self.session.record("skill.suggested", {}, text=text, internal=True)

    def before_request(self, draft: Draft) -> Draft:
        """Load the skills that a person has just called for. What a parent writes to its child calls for none."""
        if not self.skills.pins or not draft.request.from_person or self.session.role != Role.ROOT:
            return draft
        known = len(self.session.messages)
        for pin in list(self._called_for()):
            if not self._is_loaded(pin):
                lead = f"The message calls for the skill /{pin.slug}. Follow it, unless that was meant as a path."
                text = f"{lead}\n\n{reader.instructions(self.folder, pin)}"
                self.session.record(CALLED, {"name": pin.slug, "commit": pin.commit}, text=text)
                self.session.record(USED, {"name": pin.slug}, internal=True)
        return draft.with_messages(self.session.messages[known:])

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        if call.tool.name == "skill" and result.details:
            self.session.record(USED, {"name": result.details["skill"]}, internal=True)
        return result

    def essentials(self) -> Sequence[str]:
        latest = list(dict.fromkeys(used.data["name"] for used in reversed(self.session.records(USED))))
        return [reader.instructions(self.folder, self.skills.pins[name]) for name in latest[:KEPT_SKILLS]]

    def _called_for(self) -> Iterator[Pin]:
        unread = takewhile(lambda message: not isinstance(message, AssistantMessage), reversed(self.session.messages))
        for text in reversed(said_in(unread)):
            for name in dict.fromkeys(_COMMAND.findall(_QUOTED.sub("", text))):
                if pin := self.skills.pins.get(slug_of(name)):
                    yield pin

    def _is_loaded(self, pin: Pin, page: int = 1) -> bool:
        tag = reader.opening_tag(pin, page)
        return any(
            message.text.startswith(tag)
            if isinstance(message, ToolMessage)
            else isinstance(message, UserMessage) and message.is_notice and tag in message.text
            for message in self.session.messages
        )

    def _load(self, call: Call[SkillArguments]) -> Result:
        wanted = call.arguments
        pin = self.skills.pins.get(slug_of(wanted.name))
        if pin is None:
            close = get_close_matches(slug_of(wanted.name), [each.slug for each in self.skills.offered])
            hint = f" The closest are: {', '.join(close)}." if close else ""
            return Result(f"There is no skill named {wanted.name}.{hint}", is_error=True)
        if not pin.model_invocable and all(each.data["name"] != pin.slug for each in self.session.records(CALLED)):
            return Result(f"Only a person can call for this skill, by sending /{pin.slug}.", is_error=True)
        try:
            if wanted.file:
                text = reader.file_text(self.folder, pin, wanted.file, wanted.page)
            elif self._is_loaded(pin, wanted.page):
                text = 'You have these instructions already, above. To see them again, ask for file="SKILL.md".'
            else:
                text = reader.instructions(self.folder, pin, wanted.page)
        except reader.Unreadable as unreadable:
            return Result(str(unreadable), is_error=True)
        return Result(text, details={"skill": pin.slug, "commit": pin.commit})

    def _search(self, call: Call[SearchArguments]) -> Result:
        best = best_skills(self.skills, call.arguments.query, limit=SEARCH_RESULTS + 1)
        lines = [f"- {pin.slug}: {pin.description}" for pin in best[:SEARCH_RESULTS]]
        if len(best) > SEARCH_RESULTS:
            lines.append("More match less well.")
        return Result("\n".join(lines) or "No skill matches. Try other words.")
