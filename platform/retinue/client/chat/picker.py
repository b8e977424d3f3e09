from prompt_toolkit.shortcuts.choice_input import ChoiceInput

from retinue.client.api import Client
from retinue.client.errors import ClientError
from retinue.client.terminal import safe_line

_OFFERED = 15


async def pick_session(client: Client) -> str:
    """Offer the caller's latest sessions, and return the id of the one chosen."""
    options: list[tuple[str, str]] = []
    async for session in client.sessions(mine=True):
        when = session.updated_at.astimezone().strftime("%b %d %H:%M")
        options.append((session.id, f"{when}  {session.status:<9}  {safe_line(session.title) or 'Untitled'}"))
        if len(options) == _OFFERED:
            break
    if not options:
        raise ClientError("You have no sessions in this team yet.")
    return await ChoiceInput(message="Which session?", options=options).prompt_async()
