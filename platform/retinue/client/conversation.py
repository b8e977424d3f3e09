"""What the chat and the headless modes share: one session, which need not exist until its first message."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retinue.client.api import Client
from retinue.client.errors import ClientError
from retinue.client.finishing import finished
from retinue.client.logins import changing_saved, read_saved
from retinue.client.types import Session


@dataclass
class Conversation:
    client: Client
    here: bool = False
    # The fields of `POST /sessions` with which each new session starts.
    fields: dict[str, Any] = field(default_factory=dict)
    session: Session | None = None

    async def open(self, session_id: str) -> None:
        """Go on with an existing session, on the model in `fields` if they name one."""
        self.session = await self.client.session(session_id)
        if choice := {name: self.fields[name] for name in ("model", "thinking") if name in self.fields}:
            await self.choose(**choice)
        self._adopt(self.session)

    async def say(self, text: str) -> Session:
        """If this is cancelled, the agent has been set to work only if `session` is set."""
        if self.here and not self.session:
            from retinue.client import local  # slow to import

            # Without the prompt, so that an upload can be broken off at any moment.
            self._adopt(await local.start_here(self.client, Path.cwd(), **self.fields))
        await finished(self._deliver(text))
        return self.started

    async def _deliver(self, text: str) -> None:
        if self.session:
            await self.client.send(self.session.id, text)
        else:
            self._adopt(await self.client.start(prompt=text, **self.fields))

    async def choose(self, **choice: str) -> None:
        """Set the model or the thinking level, for this session and those that follow it."""
        if self.session:
            self.session = await self.client.set_model(self.session.id, **choice)
        self.fields |= choice

    async def refresh(self) -> Session:
        self.session = await self.client.session(self.started.id)
        return self.session

    @property
    def started(self) -> Session:
        if self.session is None:
            raise ClientError("There is no session yet. Give the agent a task first.")
        return self.session

    def latest_id(self) -> str:
        try:
            return read_saved().latest_sessions[self.client.login.place][str(Path.cwd())]
        except KeyError:
            raise ClientError("No session was started from this folder. Pick one with --resume.") from None

    def _adopt(self, session: Session) -> None:
        self.session = session
        # A CI job may have no home folder to write to, and has no use for --continue.
        with suppress(OSError), changing_saved() as saved:
            saved.latest_sessions.setdefault(self.client.login.place, {})[str(Path.cwd())] = session.id
