"""The methods that an editor calls."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import acp
import httpx2
from acp import RequestError, schema
from acp.connection import StreamDirection, StreamEvent

from retinue.client import local
from retinue.client.acp.prompts import Block
from retinue.client.acp.thread import Thread
from retinue.client.api import Client
from retinue.client.errors import ClientError, Refused
from retinue.client.local.checkout import NoCheckout
from retinue.client.logins import Login, current_login
from retinue.client.terminal import safe_line

AUTH_REQUIRED = RequestError.auth_required().code
FAILED = RequestError.internal_error().code
NOT_FOUND = RequestError.resource_not_found().code
_CODES: dict[int, int] = {httpx2.codes.UNAUTHORIZED: AUTH_REQUIRED, httpx2.codes.NOT_FOUND: NOT_FOUND}

LOGIN = schema.TerminalAuthMethod(
    id="login", name="Sign in to Retinue", description="Approve a code in the dashboard.", args=["--login"]
)


async def serve(*, here: bool) -> None:
    """Until standard input closes. Sessions that are at work go on."""
    async with AsyncExitStack() as clients:
        agent = Agent(clients, here=here)
        # The SDK answers "method not found" for the parts of its protocol that are left out.
        await acp.run_agent(cast("acp.Agent", agent), observers=[agent.after_frame])


@contextmanager
def _as_protocol_errors(code: int = FAILED) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise RequestError(_CODES.get(error.status, code), safe_line(str(error))) from None
    except (ClientError, OSError) as error:
        raise RequestError(code, safe_line(str(error))) from None


class Agent:
    _editor: acp.Client

    def __init__(self, stack: AsyncExitStack, *, here: bool) -> None:
        self._stack = stack
        self._here = here
        self._has_forms = False
        self._clients: dict[Login, Client] = {}
        self._threads: dict[str, Thread] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def after_frame(self, frame: StreamEvent) -> None:
        """An editor takes no update of a new session until it has been told the session's id."""
        if frame.direction == StreamDirection.OUTGOING and "sessionId" in (result := frame.message.get("result") or {}):
            await self._threads[result["sessionId"]].offer_commands()

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        can = client_capabilities or schema.ClientCapabilities()
        self._has_forms = bool(can.elicitation and can.elicitation.form)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="retinue", title="Retinue", version=version("retinue")),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True, prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True)
            ),
            auth_methods=[LOGIN] if can.auth and can.auth.terminal else [],
        )

    async def authenticate(self, **_: Any) -> schema.AuthenticateResponse:
        """Signing in happens in a terminal, so this only checks that it has."""
        with _as_protocol_errors():
            await (await self._client()).get("/sessions", limit=1)
        return schema.AuthenticateResponse()

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        with _as_protocol_errors():
            client, session, note = await self._client(), None, ""
            if self._here and not client.login.is_personal:
                note = "A team key cannot upload your files, so the workspace is empty. Use `retinue login`."
            elif self._here:
                try:
                    session = await local.start_here(client, Path(cwd))
                    note = "The agent works on a copy of your files. Send /apply to bring its changes back."
                except NoCheckout as error:
                    note = f"The workspace is empty. {error}"
            session = session or await client.start(private=client.login.is_personal)
        self._threads[session.id] = Thread(
            self._editor, client, session.id, Path(cwd), has_forms=self._has_forms, note=note
        )
        return schema.NewSessionResponse(session_id=session.id)

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        with _as_protocol_errors():
            client = await self._client()
            if earlier := self._threads.get(session_id):
                await earlier.stop_watching()
            thread = Thread(self._editor, client, session_id, Path(cwd), has_forms=self._has_forms)
            await thread.replay()
        self._stack.push_async_callback(thread.stop_watching)
        self._threads[session_id] = thread
        await thread.offer_commands()
        return schema.LoadSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        if session_id not in self._threads:
            raise RequestError(NOT_FOUND, "That session is not open here. Load it first.")
        with _as_protocol_errors():
            return await self._threads[session_id].prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.get(session_id):
            await thread.cancel()

    async def _client(self) -> Client:
        """The login is read each time, because a person can sign in while this runs."""
        with _as_protocol_errors(AUTH_REQUIRED):
            login = current_login()
        if login not in self._clients:
            self._clients[login] = await self._stack.enter_async_context(Client(login))
        return self._clients[login]
