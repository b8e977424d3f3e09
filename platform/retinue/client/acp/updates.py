"""Turns a session's events into the updates that an editor shows."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from acp import schema

from retinue.client.acp.prompts import fenced
from retinue.client.terminal import safe, safe_line
from retinue.client.types import Event

Chunk = schema.AgentMessageChunk | schema.AgentThoughtChunk
Update = Chunk | schema.UserMessageChunk | schema.ToolCallStart | schema.ToolCallProgress | schema.AgentPlanUpdate

_CHUNKS: dict[str, type[Chunk]] = {"text": schema.AgentMessageChunk, "thinking": schema.AgentThoughtChunk}
_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "skill"), "read"),
    **dict.fromkeys(("write", "edit", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "find", "symbols", "skill_search"), "search"),
    **dict.fromkeys(("bash", "job"), "execute"),
    **dict.fromkeys(("web_fetch", "web_search", "browser"), "fetch"),
    **dict.fromkeys(("tasks", "agent", "agent_control"), "think"),
}
_TELLING_ARGUMENTS = ("command", "pattern", "path", "url", "query", "subagent", "action", "name")
_TITLE_LENGTH = 200


def block(text: str) -> schema.TextContentBlock:
    # Some editors are terminal programs.
    return schema.TextContentBlock(text=safe(text))


def notice(text: str) -> schema.AgentMessageChunk:
    """Retinue's own words, apart from the agent's."""
    return schema.AgentMessageChunk(content=block(f"\n\n{text}\n\n"))


def shown(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=block(fenced(text)))


class Translator:
    def __init__(self) -> None:
        self._streamed: defaultdict[str, str] = defaultdict(str)  # of the reply being written, by kind
        self._diffs: dict[str, schema.FileEditToolCallContent] = {}  # of unfinished calls
        self._running: set[str] = set()

    def updates(self, event: Event) -> Iterator[Update]:
        """Of a child, only the tool calls show. Its report reaches the person through its parent."""
        data, call_id = event.data, f"{event.session}:{event.data.get('call_id')}"
        match event.type:
            case "message.assistant":
                if not event.subagent:
                    yield from self._rest_of_reply(data["parts"])
                yield from (self._call(event, part) for part in data["parts"] if part["kind"] == "tool_call")
            case "tool.started" if call_id in self._running:
                yield schema.ToolCallProgress(tool_call_id=call_id, status="in_progress")
            case "tool.finished" if call_id in self._running:
                self._running.remove(call_id)
                diff = self._diffs.pop(call_id, None)
                yield schema.ToolCallProgress(
                    tool_call_id=call_id,
                    status="failed" if data["is_error"] else "completed",
                    content=[diff if diff and not data["is_error"] else shown(data["text"])],
                )
            case _ if not event.subagent:
                yield from self._of_root(event.type, data)

    def _of_root(self, event_type: str, data: dict[str, Any]) -> Iterator[Update]:
        match event_type:
            case "delta" if data["kind"] in _CHUNKS:
                self._streamed[data["kind"]] += data["text"]
                yield _CHUNKS[data["kind"]](content=block(data["text"]))
            case "message.user":
                yield schema.UserMessageChunk(content=block(data["text"]))
            case "record" if data["kind"] == "tasks.changed":
                entries = [
                    schema.PlanEntry(content=safe_line(task["title"]), status=task["status"], priority="medium")
                    for task in data["data"]["tasks"]
                ]
                yield schema.AgentPlanUpdate(entries=entries)
            case "model.retrying":
                self._streamed.clear()
                yield notice(f"Trying the model again. {data['reason']}")
            case "session.status":
                if data["status"] != "running":
                    self._streamed.clear()
                if data["waiting_for"] == "budget":
                    yield notice(f"The session waits for a budget. {data['error']}")

    def _rest_of_reply(self, parts: list[dict[str, Any]]) -> Iterator[Update]:
        for kind in ("thinking", "text"):
            whole = "".join(part["text"] for part in parts if part["kind"] == kind)
            streamed = self._streamed.pop(kind, "")
            # An editor cannot take text back, so after a missed delta the reply is given again.
            rest = whole.removeprefix(streamed) if whole.startswith(streamed) else f"\n\n{whole}"
            if rest and streamed.strip() != whole.strip():
                yield _CHUNKS[kind](content=block(rest))

    def _call(self, event: Event, part: dict[str, Any]) -> schema.ToolCallStart:
        call_id, name, arguments = f"{event.session}:{part['id']}", part["name"], {}
        with suppress(ValueError, RecursionError):  # they are as the model wrote them
            if isinstance(parsed := json.loads(part["arguments"]), dict):
                arguments = {safe(key): _safe_value(value) for key, value in parsed.items()}
        self._running.add(call_id)
        old, new = arguments.get("old_text"), arguments.get("new_text", arguments.get("content"))
        if _KINDS.get(name) == "edit" and "path" in arguments and new is not None:
            self._diffs[call_id] = schema.FileEditToolCallContent(path=arguments["path"], old_text=old, new_text=new)
        subject = next((arguments[key] for key in _TELLING_ARGUMENTS if key in arguments), "")
        title = f"{event.subagent}: {name} {subject}" if event.subagent else f"{name} {subject}"
        return schema.ToolCallStart(
            tool_call_id=call_id,
            title=safe_line(title)[:_TITLE_LENGTH],
            kind=_KINDS.get(name, "other"),
            status="pending",
            raw_input=arguments,
        )


def _safe_value(value: object) -> str:
    return safe(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
