from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from retinue.core.text import storable
from runners.extensions.ask_user import Settings
from runners.loop.interface import Call, Extension, Result, Tool, Wait
from runners.sessions.events import Need, Question

ANSWERED = "question.answered"
MAX_CHARACTERS = 20_000


class Ask(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    text: str = Field(min_length=1)
    choices: list[str] = []


class Arguments(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    questions: list[Ask] = Field(min_length=1, max_length=4)
    assumption: str = Field(min_length=1)


class AskUser(Extension):
    settings: Settings

    def tools(self) -> Sequence[Tool[Any]]:
        description = (
            "Ask the person what only they can decide, and wait. `assumption`: what you will do if nobody answers."
        )
        return [
            Tool(
                name="ask_user",
                description=description,
                arguments=Arguments,
                effects=frozenset(),
                run=self.ask,
                idempotent=True,
            )
        ]

    def essentials(self) -> Sequence[str]:
        """Answers are a person's own words, though they come as a call's result."""
        return [record.data["text"] for record in self.session.records(ANSWERED)]

    def ask(self, call: Call[Arguments]) -> Result | Wait:
        if len(call.arguments.model_dump_json()) > MAX_CHARACTERS:
            return Result(f"Ask in under {MAX_CHARACTERS:,} characters.", is_error=True)
        assumption = call.arguments.assumption
        questions = tuple(
            Question(text=each.text, choices=tuple(dict.fromkeys(filter(None, each.choices))))
            for each in call.arguments.questions
        )
        need = Need(
            subject="questions",
            title="The agent has a question" if len(questions) == 1 else f"The agent has {len(questions)} questions",
            detail=f"Without an answer, it assumes: {assumption}",
            questions=questions,
        )
        patience = timedelta(minutes=self.settings.minutes)
        ending = self.session.ask_person(call.key, need, patience=patience, until_message=True)
        if isinstance(ending, Wait):
            return ending
        if ending.outcome == "answered":
            pairs = [f"Q: {each.text}\nA: {answer}" for each, answer in zip(questions, ending.answers, strict=True)]
            text = storable("\n\n".join(filter(None, [*pairs, ending.note])))
            self.session.record(ANSWERED, {"text": text}, internal=True)
            return Result(text)
        if ending.outcome == "withdrawn":
            return Result("A message came instead of an answer. It follows.")
        return Result(f"Nobody answered. Go on with your assumption, and state it in your answer: {assumption}")
