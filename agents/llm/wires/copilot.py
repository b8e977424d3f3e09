"""What GitHub Copilot needs on top of its three wire APIs."""

import json

from agents.llm.messages import Request
from agents.llm.transport import Chunks

ID = "github-copilot"


def headers(request: Request) -> dict[str, str]:
    # Only a request that a person started counts against the plan's premium requests.
    sent = {"X-Initiator": "user" if request.from_person else "agent", "Openai-Intent": "conversation-edits"}
    if request.has_images:
        sent["Copilot-Vision-Request"] = "true"
    return sent


async def with_steady_item_ids(chunks: Chunks) -> Chunks:
    """On Responses, Copilot gives an item a new id in every event, which would split a tool call in two."""
    unfinished = bytearray()
    async for chunk in chunks:
        unfinished += chunk
        if b"\n" in chunk:
            *lines, unfinished = unfinished.split(b"\n")
            yield b"".join(_steadied(bytes(line)) + b"\n" for line in lines)
    yield bytes(unfinished)


def _steadied(line: bytes) -> bytes:
    if not line.startswith(b"data:") or b"{" not in line:
        return line
    event = json.loads(line.removeprefix(b"data:"))
    if "item_id" in event:
        event["item_id"] = f"item_{event['output_index']}"
    if "item" in event:
        event["item"]["id"] = f"item_{event['output_index']}"
    for index, item in enumerate(event.get("response", {}).get("output") or []):
        item["id"] = f"item_{index}"
    return b"data: " + json.dumps(event).encode()
