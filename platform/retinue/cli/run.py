import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retinue.cli.bootstrap import fail
from retinue.cli.connection import with_client

if TYPE_CHECKING:
    from retinue.client.api import Client


class Mode(StrEnum):
    CHAT = "chat"
    TEXT = "text"
    JSON = "json"


def run(
    prompt: Annotated[list[str] | None, typer.Argument(help="The task. A lone - stands for standard input.")] = None,
    mode: Annotated[
        Mode | None,
        typer.Option(case_sensitive=False, help="chat in a terminal; else text, the answer alone. json prints events."),
    ] = None,
    model: Annotated[str, typer.Option(help="A model that the team can use, for this session.")] = "",
    thinking: Annotated[str, typer.Option(help="off, minimal, low, medium, high, xhigh or max.")] = "",
    repository: Annotated[str, typer.Option(help="Start from this repository, as in owner/name.")] = "",
    ref: Annotated[str, typer.Option(help="Its branch, tag or commit.")] = "",
    here: Annotated[bool, typer.Option("--here", help="Start a private session from this git working tree.")] = False,
    private: Annotated[bool, typer.Option("--private", help="Only you can see the session.")] = False,
    latest: Annotated[bool, typer.Option("--continue", "-c", help="Go on with this folder's latest session.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Pick one of your sessions to go on with.")] = False,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Go on with this session.")] = None,
) -> None:
    """Chat with the team's agent, or run one task for a script."""
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    mode = mode or (Mode.CHAT if in_terminal else Mode.TEXT)
    goes_on = latest + resume + (session is not None)
    if goes_on > 1:
        fail("Use only one of --continue, --resume and --session.")
    if session is not None and not session.strip():
        fail("--session needs a session's id.")
    if goes_on and (repository or ref or here or private):
        fail("--repository, --ref, --here and --private are for a new session.")
    if here and (repository or ref):
        fail("--here starts from this working tree, so it takes no --repository or --ref.")
    if (mode == Mode.CHAT or resume) and not in_terminal:
        fail("The chat and --resume need a terminal. In a script, use --mode text or --mode json.")
    text = _read_prompt(prompt or ([] if sys.stdin.isatty() else ["-"]))
    if prompt and "-" not in prompt and (Path("/dev/stdin").is_fifo() or Path("/dev/stdin").is_file()):
        # Reading it unasked would hang a job whose input is never closed, and swallow a shell loop's lines.
        typer.echo("Standard input is not part of the prompt. Add a lone - to include it.", err=True)
    if mode != Mode.CHAT and not (text or goes_on):
        fail("Give a prompt, as an argument or on standard input.")
    fields = {"model": model, "thinking": thinking, "repository": repository, "ref": ref, "private": private}
    fields["unattended"] = mode != Mode.CHAT

    async def work(client: Client) -> int:
        from retinue.client.conversation import Conversation

        conversation = Conversation(client, here, {name: value for name, value in fields.items() if value})
        if resume:
            from retinue.client.chat.picker import pick_session

            await conversation.open(await pick_session(client))
        elif goes_on:
            await conversation.open(session or conversation.latest_id())
        if mode == Mode.CHAT:
            from retinue.client.chat.app import run_chat

            await run_chat(conversation, text)
            return 0
        from retinue.client.headless import run_headless

        return await run_headless(conversation, text, as_json=mode == Mode.JSON)

    raise typer.Exit(with_client(work))


def _read_prompt(words: list[str]) -> str:
    typed = " ".join(word for word in words if word != "-")
    try:
        piped = sys.stdin.buffer.read().decode("utf-8-sig") if "-" in words else ""
        typed.encode()
    except UnicodeError:
        fail("The prompt is not UTF-8 text.")
    return "\n\n".join(part for part in (typed, piped) if part.strip())
