"""One session, as an editor has it open."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

import acp
from acp import RequestError, schema

from retinue.client import local
from retinue.client.acp.prompts import Block, fenced, read_prompt
from retinue.client.acp.requests import Answer, Asker, Request, answer_from, as_text
from retinue.client.acp.updates import Translator, Update, notice
from retinue.client.api import Client
from retinue.client.errors import ClientError, Refused
from retinue.client.finishing import finished
from retinue.client.stream import Follower
from retinue.client.terminal import safe_line
from retinue.client.types import Event

APPLY = schema.AvailableCommand(name="apply", description="Bring the session's changes into your files")


class Thread:
    def __init__(
        self, editor: acp.Client, client: Client, session_id: str, folder: Path, *, has_forms: bool, note: str = ""
    ) -> None:
        self._editor = editor
        self._client = client
        self._id = session_id
        self._folder = folder
        self._note = note  # said with the first reply
        self._asker = Asker(editor, session_id, has_forms)
        self._follower = Follower(client, session_id)
        self._translator = Translator()
        self._open: dict[str, Request] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._watching: asyncio.Task[None] | None = None
        self._in_turn = False
        self._is_cancelled = False
        self._own_messages = 0  # sent and not yet logged; the editor shows these by itself

    async def offer_commands(self) -> None:
        await self._show(schema.AvailableCommandsUpdate(available_commands=[APPLY]))

    async def replay(self) -> None:
        await self._catch_up()
        session = await self._client.session(self._id)
        if session.has_ended or session.waiting_for == "prompt":
            await self._catch_up()  # it may have ended just now
        else:
            self._watching = asyncio.create_task(self._watch())

    async def stop_watching(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
            self._watching = None
            self._stop_asking()

    async def prompt(self, blocks: Sequence[Block]) -> schema.PromptResponse:
        if self._in_turn:
            raise ClientError("The agent is still answering. Wait for it, or stop it.")
        text, files = read_prompt(blocks, self._folder)
        self._in_turn, self._is_cancelled = True, False
        try:
            if text.strip().lower() == f"/{APPLY.name}":
                await self._show(notice(fenced((await local.apply(self._client, self._id, self._folder)).summary)))
                return schema.PromptResponse(stop_reason="end_turn")
            await self.stop_watching()
            await self._catch_up()
            if self._note:
                await self._show(notice(self._note))
                self._note = ""
            await self._take_turn(text, files)
            return await self._outcome()
        finally:
            self._in_turn = False
            if not self._watching:
                self._stop_asking()

    async def cancel(self) -> None:
        self._is_cancelled = True
        try:
            await self._client.cancel(self._id)
        except ClientError as error:
            self._is_cancelled = False
            await self._show(notice(f"The session was not stopped. {error}"))

    @property
    def _page(self) -> str:
        return self._client.page_of(self._id)

    def _open_questions(self) -> Request | None:
        return next((request for request in self._open.values() if request["questions"]), None)

    async def _catch_up(self) -> None:
        """What happened while no turn was being followed. Children's calls would come out of order, so they do not."""
        async for event in self._follower.past():
            await self._take(event, show=not event.subagent)

    async def _watch(self) -> None:
        """Follows a session that was loaded while at work, until a prompt takes over."""
        try:
            async with aclosing(self._follower.turn()) as events:
                while await self._ask_open() and (event := await anext(events, None)):
                    # The follower counts it as seen, so it must not be lost to a prompt.
                    await finished(self._take(event))
        except ClientError as error:
            await self._show(notice(f"{error} See {self._page}"))

    async def _take_turn(self, text: str, files: list[tuple[str, bytes]]) -> None:
        """Until the session ends, or has a question that the editor cannot ask."""
        async with aclosing(self._follower.turn()) as events:
            # Connect while the message is on its way, since deltas are not stored.
            first = asyncio.ensure_future(anext(events))
            try:
                await self._deliver(text, files)
                event: Event | None = await first
            finally:
                first.cancel()
                await asyncio.wait([first])
            while event:
                await self._take(event)
                event = await anext(events, None) if await self._ask_open() else None

    async def _ask_open(self) -> bool:
        """False if the next prompt has to serve as an answer."""
        for request_id, request in self._open.items():
            if self._is_cancelled or request_id in self._asking:
                continue
            if not self._asker.can_ask(request):
                await self._show(notice(as_text(request)))
                return False
            self._asking[request_id] = asyncio.create_task(self._ask(request))
        return True

    def _stop_asking(self) -> None:
        while self._asking:
            self._asking.popitem()[1].cancel()

    async def _deliver(self, text: str, files: list[tuple[str, bytes]]) -> None:
        waiting = self._open_questions()
        if not (waiting and not files and await self._answer(waiting, answer_from(waiting, text))):
            await self._client.send(self._id, text, files=files)
            self._own_messages += 1
        if waiting:
            del self._open[waiting["request_id"]]
        if self._is_cancelled:  # the first request to stop may have overtaken the message
            await self.cancel()

    async def _take(self, event: Event, *, show: bool = True) -> None:
        if event.type == "request.opened":
            self._open[event.data["request_id"]] = event.data | {"session": event.session}
        elif event.type == "request.closed":
            await self._close(event.data["request_id"], approved=event.data["outcome"] == "approved")
        elif event.is_ending:
            for request_id in [key for key, request in self._open.items() if request["session"] == event.session]:
                await self._close(request_id, approved=False)
        elif event.type == "message.user" and self._own_messages and not event.subagent:
            self._own_messages -= 1
            return
        for update in self._translator.updates(event) if show else ():
            await self._show(update)

    async def _close(self, request_id: str, *, approved: bool) -> None:
        """It may have been answered in the dashboard, or have run out of time."""
        request, asking = self._open.pop(request_id, None), self._asking.pop(request_id, None)
        if request and asking:
            asking.cancel()
            if self._asker.is_permission(request):
                status: schema.ToolCallStatus = "completed" if approved else "failed"
                await self._show(schema.ToolCallProgress(tool_call_id=request_id, status=status))

    async def _ask(self, request: Request) -> None:
        try:
            answer = await self._asker.ask(request)
            await (self._answer(request, answer) if answer else self.cancel())
        except (ClientError, RequestError, ValueError) as error:
            await self._show(notice(f"“{request['title']}” still waits: {error} Answer it at {self._page}"))

    async def _answer(self, request: Request, answer: Answer) -> bool:
        """False if it was closed meanwhile."""
        try:
            await self._client.answer(self._id, request["request_id"], **answer)
        except Refused as refusal:
            if refusal.code != "request_closed":
                raise
            return False
        return True

    async def _outcome(self) -> schema.PromptResponse:
        session = await self._client.session(self._id)
        cost = None if session.total_cost is None else schema.Cost(amount=session.total_cost, currency="USD")
        await self._show(schema.UsageUpdate(used=session.context_tokens, size=session.context_window, cost=cost))
        await self._show(schema.SessionInfoUpdate(title=safe_line(session.title)))
        if self._is_cancelled or session.status == "cancelled":
            return schema.PromptResponse(stop_reason="cancelled")
        if session.status == "failed":
            raise ClientError(f"The session failed. {session.error}")
        if session.has_ended and session.verification == "failed":
            await self._show(notice(f"The project's checks fail. See {self._page}"))
        return schema.PromptResponse(stop_reason="end_turn")

    async def _show(
        self, update: Update | schema.AvailableCommandsUpdate | schema.UsageUpdate | schema.SessionInfoUpdate
    ) -> None:
        await self._editor.session_update(session_id=self._id, update=update)
