from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pydantic import BaseModel

from retinue.core.errors import Refusal
from runners.loop.interface import Call, Effect, Extension, Result, Tool
from runners.publishing.services import publish_as_agent


class Arguments(BaseModel):
    title: str = ""
    body: str = ""


class Publish(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        tool = Tool(
            name="publish",
            description="Open or update this session's pull request with all changed files. Use it only when asked.",
            arguments=Arguments,
            effects=frozenset({Effect.WRITES, Effect.NETWORK}),
            run=self.publish,
            idempotent=True,
        )
        return [tool] if self.session.repository else []

    def publish(self, call: Call[Arguments]) -> Result:
        session = self.session
        session.checkpoint()
        try:
            published = publish_as_agent(
                team_id=session.team_id, root_id=session.id, interrupt=session.interrupt, **call.arguments.model_dump()
            )
        except Refusal as refusal:
            return Result(refusal.detail, is_error=True)
        return Result(f"Published {published.branch}: {published.pull_request_url}", details=asdict(published))
