"""The prompt, which stays at the foot of the terminal while the transcript scrolls above it."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, cast

import platformdirs
from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import StdoutProxy
from rich.console import Console, Group
from rich.text import Text

from retinue.client.chat.commands import COMMANDS, Quit, cost_of, load_skills, say_farewell
from retinue.client.chat.screen import Screen, line, markdown
from retinue.client.chat.state import Chat
from retinue.client.conversation import Conversation
from retinue.client.errors import ClientError, Refused
from retinue.client.terminal import safe_line

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_CHILD_ROWS = 6
_LONGEST_DRAFT = 6000  # characters of an unfinished block that are drawn as Markdown at each frame


class _Completions(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        before, word = document.text_before_cursor, document.get_word_before_cursor(WORD=True)
        offers: dict[str, str] = {}
        if before.startswith("/model ") and (models := self._chat.models):
            offers = dict.fromkeys(models.models, "") | dict.fromkeys(models.thinking_levels, "thinking")
        elif word.startswith("/"):
            commands = {name: command.__doc__ or "" for name, command in COMMANDS.items() if word == before}
            offers = commands | self._chat.skills
        for name, about in offers.items():
            if word.lower() in name.lower() and word != name:
                yield Completion(name, -len(word), display=safe_line(name), display_meta=safe_line(about))


class Terminal:
    def __init__(self, conversation: Conversation, output: IO[str]) -> None:
        self._typed: asyncio.Queue[str] = asyncio.Queue()
        self._screen = Screen(Console(file=output, force_terminal=True, markup=False, highlight=False))
        self._chat = Chat(conversation, self._screen, redraw=lambda: self._prompt.app.invalidate())
        self._prompt: PromptSession[str] = PromptSession(
            self._above_the_cursor,
            history=_history(),
            completer=_Completions(self._chat),
            complete_while_typing=Condition(lambda: self._prompt.default_buffer.text.startswith("/")),
            key_bindings=self._keys(),
            refresh_interval=0.2,
            erase_when_done=True,
            prompt_continuation="  ",
        )
        self._prompt.app.min_redraw_interval = 0.04
        # The prompt never ends, so the terminal stays raw and no key is lost between two messages.
        self._prompt.default_buffer.accept_handler = self._accept

    async def run(self, prompt: str) -> None:
        chat = self._chat
        if chat.client.login.is_personal:
            chat.models = await chat.client.models()
        try:
            await load_skills(chat)
        except Refused as refusal:
            if refusal.code != "permission_denied":  # a key may lack the scope for them
                raise
        self._screen.show(line(("Retinue", "bold"), (f"  {chat.client.login.place}  /help lists the commands", "dim")))
        chat.follow()
        if prompt:
            await chat.say(prompt)
        async with asyncio.TaskGroup() as tasks:
            acting = tasks.create_task(self._act())
            with suppress(EOFError):
                await self._prompt.prompt_async()
            acting.cancel()
        say_farewell(chat)
        chat.clear()

    def _accept(self, buffer: Buffer) -> bool:
        if buffer.text.strip():
            self._typed.put_nowait(buffer.text)
        return False

    async def _act(self) -> None:
        while True:
            text = await self._typed.get()
            word, *rest = text.split(maxsplit=1)
            try:
                if command := COMMANDS.get(word.lower()):
                    await command(self._chat, "".join(rest).strip())
                elif re.fullmatch(r"/\w+", text.strip()) and word.lower() not in self._chat.skills:
                    raise ClientError(f"{word} is no command or skill. /help and /skills list them.")
                else:
                    await self._chat.say(text)
            except Quit:
                self._prompt.app.exit()
            except (ClientError, OSError) as error:
                self._screen.say(safe_line(str(error)), "red")
            self._prompt.app.invalidate()

    async def _stop(self) -> None:
        try:
            await self._chat.client.cancel(self._chat.conversation.started.id)
        except ClientError as error:
            self._screen.say(safe_line(str(error)), "red")

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()

        @keys.add("c-c")
        def interrupt(event: KeyPressEvent) -> None:
            if self._chat.is_busy:
                event.app.create_background_task(self._stop())
            elif event.current_buffer.text:
                event.current_buffer.reset()
            else:
                self._screen.say("Nothing is running. Ctrl-D leaves.")

        keys.add("c-o")(lambda event: self._chat.transcript.unfold())
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        return keys

    def _above_the_cursor(self) -> ANSI:
        draft, rows = self._chat.transcript.draft, []
        if draft.strip():
            shown = markdown(draft) if len(draft) <= _LONGEST_DRAFT else Text(draft[-_LONGEST_DRAFT:])
            rows = self._screen.rendered(shown)[-max(self._screen.console.height // 2, 1) :]
        rows += self._screen.rendered(Group(*self._activity(), self._status_line()))
        return ANSI("\n".join([*rows, "\x1b[1;36m›\x1b[0m "]))

    def _activity(self) -> Iterator[Text]:
        session, transcript = self._chat.conversation.session, self._chat.transcript
        if session and self._chat.is_busy:
            doing = transcript.doing or ("Writing" if transcript.draft else "Thinking")
            if session.status != "running":
                doing = f"Waiting for {session.waiting_for or 'a worker'}"
            spinner = _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]
            yield line((f"{spinner} ", "cyan"), doing, ("  Ctrl-C stops", "dim"))
        children = list(transcript.children.values())
        for subagent, doing in children[:_CHILD_ROWS]:
            yield line("  ↳ ", (subagent, "bold"), (f" {doing}", "dim"))
        if len(children) > _CHILD_ROWS:
            yield line((f"    and {len(children) - _CHILD_ROWS} more", "dim"))

    def _status_line(self) -> Text:
        model, thinking = self._chat.model
        facts = [model, thinking and f"thinking {thinking}"]
        if session := self._chat.conversation.session:
            used = session.context_window and f"{session.context_tokens / session.context_window:.0%} of context"
            facts += [used or "", cost_of(session)]
        return line(("── " + " · ".join(filter(None, facts)) + " ──", "dim"))


def _history() -> FileHistory:
    path = platformdirs.user_state_path("retinue", ensure_exists=True) / "history"
    path.touch(mode=0o600)
    return FileHistory(path)


async def run_chat(conversation: Conversation, prompt: str) -> None:
    with StdoutProxy(sleep_between_writes=0.03, raw=True) as output:
        await Terminal(conversation, cast(IO[str], output)).run(prompt)
