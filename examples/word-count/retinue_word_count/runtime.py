from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from retinue.core.ids import new_id
from retinue_word_count import Settings
from runners.loop.interface import Call, Effect, Extension, Result, SendBack, Tool

TOO_LONG = "word-count.too_long"


class Arguments(BaseModel):
    path: str


class WordCount(Extension):
    settings: Settings

    def prompt(self) -> str:
        return f"Keep your answer within {self.settings.limit} words."

    def tools(self) -> Sequence[Tool[Any]]:
        return [
            Tool(
                name="word_count",
                description="Count the words in a file.",
                arguments=Arguments,
                effects=frozenset({Effect.READS}),
                run=self.count,
            )
        ]

    def count(self, call: Call[Arguments]) -> Result:
        # The path comes from the model, so the file is opened in the sandbox and never on the server.
        outcome = self.session.sandbox.run(
            ["wc", "-w", "--", call.arguments.path],
            call_id=new_id(),
            timeout=30,
            max_output=1000,
            interrupt=self.session.interrupt,
        )
        return Result(outcome.output.decode(errors="replace").strip(), is_error=not outcome.succeeded)

    def before_finish(self, answer: str) -> SendBack | None:
        words = len(answer.split())
        # It asks once. A record remembers that, since another worker may take the session up.
        if words <= self.settings.limit or self.session.records(TOO_LONG):
            return None
        self.session.record(TOO_LONG, {"words": words})
        return SendBack(f"That answer has {words} words. Give it again in at most {self.settings.limit}.")
