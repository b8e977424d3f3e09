"""The transcript's socket. It only sends: what people do goes through ordinary requests."""

import asyncio
import logging
import random
import time
from contextlib import aclosing
from importlib import import_module
from typing import Any

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.http import HttpRequest, QueryDict

from frontend.sessions.forms import ResumeForm
from frontend.sessions.live import LiveView
from retinue.core.database import in_thread
from retinue.core.errors import NotFound, Refusal
from runners.sessions.access import session_get
from runners.sessions.follow import POLL_SECONDS, Progress, follow
from runners.sessions.models import Session
from teams.access import Actor, actor_for_user
from teams.models import User

logger = logging.getLogger(__name__)

GONE = 4404  # the page does not reconnect
BROKEN = 4500


class TranscriptConsumer(AsyncJsonWebsocketConsumer):
    channel_layer_alias = ""  # `follow` subscribes for itself
    _streaming: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        resume = ResumeForm(QueryDict(self.scope["query_string"]))
        if not (self._is_from_our_page() and resume.is_valid()):
            return await self.close()
        try:
            actor, session = await in_thread(self._find_session)
        except Refusal:
            return await self.close()
        await self.accept()
        self._streaming = asyncio.create_task(self._run(actor, session, **resume.cleaned_data))
        return None

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        """Nothing is expected, and nothing is parsed."""

    async def disconnect(self, code: int) -> None:
        if self._streaming:
            self._streaming.cancel()

    async def _run(self, actor: Actor, session: Session, *, start: int, seen: int) -> None:
        try:
            await self._stream(actor, session, start, seen)
        except Exception:
            logger.exception("The transcript of session %s stopped.", session.pk)
            await self.close(BROKEN)
        else:
            await self.close(GONE)

    async def _stream(self, actor: Actor, session: Session, start: int, seen: int) -> None:
        view = LiveView(session.pk, seen)
        # Viewers who reconnect together are not all checked in the same moment.
        checked_at = time.monotonic() - random.uniform(0, POLL_SECONDS)
        message: dict[str, Any] | None
        async with aclosing(follow(actor, session, after=max(start - 1, 0), whole_replies=True)) as updates:
            async for update in updates:
                if time.monotonic() - checked_at >= POLL_SECONDS:
                    checked_at = time.monotonic()
                    if not await in_thread(self._signed_in_user):
                        return
                if isinstance(update, Progress):
                    message = await view.on_progress(update)
                else:
                    message = await view.on_delta(update)
                if message:
                    await self.send_json(message)

    def _is_from_our_page(self) -> bool:
        """Browsers send cookies with any page's socket. Channels' own check would accept another port of our host."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin, host = headers.get(b"origin", ""), headers.get(b"host")
        return origin in settings.CSRF_TRUSTED_ORIGINS or origin in (f"http://{host}", f"https://{host}")

    def _signed_in_user(self) -> User | None:
        """Read afresh, so that signing out or changing the password ends the stream."""
        request = HttpRequest()
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(self.scope["session"].session_key)
        user = get_user(request)
        return user if isinstance(user, User) else None

    def _find_session(self) -> tuple[Actor, Session]:
        user = self._signed_in_user()
        if user is None:
            raise NotFound
        route = self.scope["url_route"]["kwargs"]
        actor = actor_for_user(user, route["team_slug"])
        return actor, session_get(actor, route["session_id"])
