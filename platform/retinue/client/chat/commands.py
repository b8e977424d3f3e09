"""The chat's slash commands. Each one's docstring is its help."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from retinue.client import local
from retinue.client.api import session_path
from retinue.client.chat.screen import line
from retinue.client.chat.state import Chat
from retinue.client.errors import ClientError
from retinue.client.terminal import safe
from retinue.client.types import Session

KEYS = {
    "Enter": "Send. While the agent works, a message steers it.",
    "Alt-Enter": "Start a new line.",
    "Ctrl-C": "Stop the turn.",
    "Ctrl-O": "Unfold the last tool call.",
    "Ctrl-D": "Leave.",
}


class Quit(Exception):
    pass


def cost_of(session: Session) -> str:
    return "cost unknown" if session.total_cost is None else f"${session.total_cost:.2f}"


def _show_rows(chat: Chat, rows: Iterable[tuple[str, str]], *, empty: str = "") -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*(Text(safe(cell)) for cell in row))
    chat.screen.show(table if table.rows else Text(empty, "dim"), "")


async def help_(chat: Chat, rest: str) -> None:
    """List the commands and keys."""
    _show_rows(chat, [*((name, command.__doc__ or "") for name, command in COMMANDS.items()), *KEYS.items()])


async def status(chat: Chat, rest: str) -> None:
    """Show the session's state, context and cost."""
    login, (model, thinking) = chat.client.login, chat.model
    rows = {"Team": login.place, "As": login.email or "RETINUE_API_KEY", "Model": model, "Thinking": thinking}
    if chat.conversation.session:
        session = await chat.conversation.refresh()
        rows |= {
            "Session": chat.client.page_of(session.id),
            "Status": session.status + (f" for {session.waiting_for}" if session.waiting_for else ""),
            "Context": f"{session.context_tokens:,} of {session.context_window:,} tokens",
            "Cost": cost_of(session).removeprefix("cost "),
            "Verification": (session.verification or "").replace("_", " "),
        }
    _show_rows(chat, ((name, value) for name, value in rows.items() if value))


async def model(chat: Chat, rest: str) -> None:
    """List the models, or switch: /model NAME, /model LEVEL or both."""
    if chat.models is None:
        raise ClientError("A team key cannot choose a model. Sign in with `retinue login`.")
    offer = chat.models = await chat.client.models()
    if not rest:
        _show_rows(chat, [("●" if each == chat.model[0] else " ", each) for each in offer.models])
        chat.screen.say(f"Thinking is {chat.model[1]}. The levels are {', '.join(offer.thinking_levels)}.")
        return
    words = rest.split()
    choice = {"thinking": words.pop().lower()} if words[-1].lower() in offer.thinking_levels else {}
    if words:
        name = choice["model"] = " ".join(words)
        # Until there is a session, the server has nothing to check the name on.
        if not any(name.lower() in (ref, ref.partition("/")[2]) for ref in map(str.lower, offer.models)):
            raise ClientError(f"This team cannot use {name}. /model lists what it can.")
    await chat.conversation.choose(**choice)
    chat.screen.say("The next turn uses {}, with thinking {}.".format(*chat.model))


async def skills(chat: Chat, rest: str) -> None:
    """List the team's skills. /SLUG in a message loads one."""
    await load_skills(chat)
    _show_rows(chat, chat.skills.items(), empty="The team has no skills.")


async def load_skills(chat: Chat) -> None:
    chat.skills = {f"/{skill['slug']}": skill["description"] async for skill in chat.client.each("/skills")}


async def tasks(chat: Chat, rest: str) -> None:
    """Show the agent's plan."""
    rows = [(task["status"].replace("_", " "), task["title"]) for task in chat.transcript.tasks]
    _show_rows(chat, rows, empty="The agent has no tasks.")


async def memory(chat: Chat, rest: str) -> None:
    """Show what the agent remembers."""
    rows = [(note["scope"], note["text"]) async for note in chat.client.each("/memory")]
    _show_rows(chat, rows, empty="The agent remembers nothing yet.")


async def diff(chat: Chat, rest: str) -> None:
    """Show the session's changes."""
    changes = await chat.client.get(session_path(chat.conversation.started.id, "/diff"))
    for file in changes["files"]:
        counts = (f" +{file['additions']}", "green"), (f" -{file['deletions']}", "red")
        chat.screen.show(line((file["path"], "bold"), (f" {file['status']}", "dim"), *counts))
        if file["patch"]:
            chat.screen.show(Syntax(safe(file["patch"]), "diff", theme="ansi_dark", word_wrap=True))
        elif file["omitted"]:
            chat.screen.say(f"Not shown: {file['omitted'].replace('_', ' ')}.")
    chat.screen.say(f"Changed files: {changes['file_count']:,}.")


async def apply(chat: Chat, rest: str) -> None:
    """Bring the session's changes into this git checkout."""
    applied = await local.apply(chat.client, chat.conversation.started.id, Path.cwd())
    chat.screen.say(applied.summary, "none")


async def compact(chat: Chat, rest: str) -> None:
    """Shorten the conversation. What follows says what to keep."""
    await chat.client.send(chat.conversation.started.id, f"/compact {rest}")
    await chat.conversation.refresh()


async def approve(chat: Chat, rest: str) -> None:
    """Allow what the agent asked to do. What follows is a note for it."""
    await chat.decide(approve=True, note=rest)


async def deny(chat: Chat, rest: str) -> None:
    """Refuse what the agent asked to do."""
    await chat.decide(approve=False, note=rest)


async def clear(chat: Chat, rest: str) -> None:
    """Start a new session. This one is kept."""
    chat.screen.console.clear()
    say_farewell(chat)
    chat.clear()


async def quit_(chat: Chat, rest: str) -> None:
    """Leave. A session at work goes on."""
    raise Quit


def say_farewell(chat: Chat) -> None:
    if session := chat.conversation.session:
        goes_on = "The session goes on. " if chat.is_busy else ""
        chat.screen.say(f"{goes_on}Come back with: retinue run --session {session.id}")


COMMANDS: dict[str, Callable[[Chat, str], Awaitable[None]]] = {
    f"/{command.__name__.rstrip('_')}": command
    for command in (help_, status, model, skills, tasks, memory, diff, apply, compact, approve, deny, clear, quit_)
}
