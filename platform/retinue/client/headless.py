"""`retinue run --mode text` and `--mode json`."""

import asyncio
import json
import signal
import sys
from contextlib import suppress

from retinue.client.conversation import Conversation
from retinue.client.errors import ClientError, Refused
from retinue.client.stream import Follower
from retinue.client.terminal import safe, safe_line
from retinue.client.types import Event, Session

FAILED, NOT_VERIFIED, INTERRUPTED = 1, 3, 130
NOBODY = "Nobody is here to answer. Go on with what you judge best."


def note(text: str) -> None:
    print(safe_line(text), file=sys.stderr)


async def run_headless(conversation: Conversation, prompt: str, *, as_json: bool) -> int:
    """Return the exit code. Without a prompt, it only follows the session."""
    task = asyncio.current_task()
    assert task
    # Ctrl-C cancels the task already. A CI job that is cancelled sends this.
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        await _follow(conversation, prompt, as_json=as_json)
    except asyncio.CancelledError:
        if prompt and conversation.session:
            await conversation.client.cancel(conversation.session.id)
            note("Stopped the session.")
        return INTERRUPTED
    session = await conversation.refresh()
    if as_json:
        _print_json({"session": session.id, "type": "result", "data": session.whole})
    elif session.status == "completed":
        print(safe(session.result or ""))
    return _exit_code(session)


async def _follow(conversation: Conversation, prompt: str, *, as_json: bool) -> None:
    client, is_new = conversation.client, conversation.session is None
    session = conversation.session or await conversation.say(prompt)
    note(f"Session {session.id}: {client.page_of(session.id)}")
    follower = Follower(client, session.id, on_drop=note)
    if prompt and not is_new:
        waiting = await _skip_past(follower, session)
        await conversation.say(prompt)
        for request in waiting:
            await _decline(conversation, request)
    elif not prompt and session.waiting_for == "prompt":
        raise ClientError("This session has no task yet. Give it a prompt.")
    async for event in follower.turn():
        if as_json and event.seq:
            _print_json(event.whole)
        if event.type == "model.retrying":
            note(f"Retrying: {event.data['reason']}")
        elif event.type == "session.status" and event.data["waiting_for"] == "budget":
            note(f"Waiting: {event.data['error']}")
        elif event.type == "request.opened" and prompt and not session.unattended:
            await _decline(conversation, event)


async def _skip_past(follower: Follower, session: Session) -> list[Event]:
    """Return the subagents' open requests. A message withdraws only those of the session that it is sent to."""
    if session.has_ended:
        await follower.skip_past(session)
        return []
    waiting = {}
    async for event in follower.past(session):
        if event.type == "request.opened" and event.subagent:
            waiting[event.data["request_id"]] = event
        elif event.type == "request.closed":
            waiting.pop(event.data["request_id"], None)
    return list(waiting.values())


async def _decline(conversation: Conversation, request: Event) -> None:
    """A session that began with a person at hand would wait for them, so answer as an unattended one is answered."""
    questions = request.data["questions"]
    answer = {"answers": [NOBODY] * len(questions)} if questions else {"approve": False, "note": NOBODY}
    with suppress(Refused):  # someone has answered in the dashboard
        await conversation.client.answer(conversation.started.id, request.data["request_id"], **answer)


def _print_json(line: dict[str, object]) -> None:
    print(json.dumps(line, separators=(",", ":")), flush=True)


def _exit_code(session: Session) -> int:
    if session.status == "failed":
        note(f"Error: The session failed. {session.error}")
    elif session.status == "cancelled":
        note("Error: The session was stopped.")
    elif session.verification == "failed":
        note("Error: The session's work did not pass its checks.")
    else:
        return 0
    return NOT_VERIFIED if session.verification == "failed" else FAILED
