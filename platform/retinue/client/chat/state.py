"""The chat's session: following it, talking to it, and answering what it asks."""

import asyncio
from collections.abc import Callable
from typing import Any

from retinue.client.chat.screen import Screen
from retinue.client.chat.transcript import Transcript, request_panel
from retinue.client.conversation import Conversation
from retinue.client.errors import ClientError, Unreachable
from retinue.client.stream import Follower
from retinue.client.types import Event, Models


class Chat:
    def __init__(self, conversation: Conversation, screen: Screen, *, redraw: Callable[[], None]) -> None:
        self.conversation = conversation
        self.client = conversation.client
        self.screen = screen
        self.transcript = Transcript(screen)
        self.models: Models | None = None  # None for a team key
        self.skills: dict[str, str] = {}
        self._redraw = redraw
        self._following: asyncio.Task[None] | None = None
        self._stale = asyncio.Event()
        self._shown: dict[str, Any] | None = None  # the request that what is typed answers
        self._answers: list[str] = []

    @property
    def is_busy(self) -> bool:
        session = self.conversation.session
        return bool(session and not session.has_ended and session.waiting_for != "prompt")

    @property
    def model(self) -> tuple[str, str]:
        """The model and the thinking level of the next turn."""
        if session := self.conversation.session:
            return session.model, session.thinking or ""
        fields, models = self.conversation.fields, self.models
        model, thinking = (models.default, models.thinking) if models else ("the team's model", "")
        return fields.get("model", model), fields.get("thinking", thinking)

    async def say(self, text: str) -> None:
        """Answer the question on the screen, or else send a message."""
        if self._shown and self._shown["questions"]:
            await self._answer(self._shown, text)
            return
        was_busy = self.is_busy
        if self.conversation.here and not self.conversation.session:
            self.screen.say("Uploading the working tree…")
        await self.conversation.say(text)
        if was_busy:
            self.screen.say("Sent. The agent reads it before its next step.")
        self.follow()
        await self.conversation.refresh()

    async def decide(self, *, approve: bool, note: str) -> None:
        request = self._shown
        if not request or request["questions"]:
            raise ClientError("Nothing is waiting for approval.")
        await self.client.answer(self.conversation.started.id, request["request_id"], approve=approve, note=note)
        self._settle(request)

    def follow(self) -> None:
        if self.conversation.session and self._following is None:
            self._following = asyncio.create_task(self._follow(self.conversation.session.id))

    def clear(self) -> None:
        """Let go of the session. The next message starts another."""
        if self._following:
            self._following.cancel()
        self._following = self._shown = self.conversation.session = None
        self.transcript = Transcript(self.screen)

    async def _follow(self, session_id: str) -> None:
        follower = Follower(self.client, session_id, on_drop=lambda text: self.screen.say(text, "yellow"))
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._keep_fresh())
                async for event in follower.events():
                    self._hear(event)
        except* ClientError as errors:
            self.screen.say(f"{errors.exceptions[0]} The next message starts a new session.", "red")
            self.clear()

    def _hear(self, event: Event) -> None:
        self.transcript.add(event)
        if event.seq:
            self._stale.set()
        self._redraw()

    async def _keep_fresh(self) -> None:
        """Apart from the stream, so that a burst of events costs one request, and shows no request that it closed."""
        while await self._stale.wait():
            self._stale.clear()
            try:
                await self.conversation.refresh()
            except Unreachable:
                self._stale.set()
            self._show_request()
            self._redraw()
            await asyncio.sleep(0.1)

    def _show_request(self) -> None:
        waiting = self.transcript.requests.values()
        request = next((each for each in waiting if not each.get("settled")), None)
        if request is not self._shown:
            self._shown, self._answers = request, []
            if request:
                self.screen.show(request_panel(request, 0))

    def _settle(self, request: dict[str, Any]) -> None:
        request["settled"] = True
        self._show_request()

    async def _answer(self, request: dict[str, Any], text: str) -> None:
        questions = request["questions"]
        choices = {str(number): each for number, each in enumerate(questions[len(self._answers)]["choices"], 1)}
        answers = [*self._answers, choices.get(text.strip(), text)]
        if len(answers) < len(questions):
            self._answers = answers
            self.screen.say(f"  {answers[-1]}", "bold")
            self.screen.show(request_panel(request, len(answers)))
        else:
            await self.client.answer(self.conversation.started.id, request["request_id"], answers=answers)
            self._settle(request)
