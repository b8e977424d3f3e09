"""A Chat Completions server that asks for one shell command a turn, and notes when each request came and went."""

import asyncio
import json
import re
import socket
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import uvicorn

Json = dict[str, Any]
# Turns a shell command into the name and arguments of a product's own tool.
ShellCall = Callable[[str], tuple[str, Json]]

OUTPUT_BYTES = 2000
# Small and constant, so that no product starts to compact.
USAGE = {"prompt_tokens": 900, "completion_tokens": 25, "total_tokens": 925}


@dataclass(frozen=True)
class Exchange:
    received: float
    answered: float
    body: bytes


@dataclass
class Job:
    """One session's work. Requests are only kept while it runs, and studied afterwards."""

    turns: int
    think_seconds: float
    prompt: str = field(default_factory=lambda: f"Do job-{uuid.uuid4().hex}.")
    submitted: float = 0
    exchanges: list[Exchange] = field(default_factory=list)
    answered: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def start_ms(self) -> float:
        return 1000 * (self.exchanges[0].received - self.submitted)

    @property
    def turn_ms(self) -> list[float]:
        """From each reply to the next request: the command, and all that the product does around it."""
        return [1000 * (following.received - previous.answered) for previous, following in pairwise(self.exchanges)]

    @property
    def requests(self) -> list[Json]:
        return [json.loads(exchange.body) for exchange in self.exchanges]

    def verify(self) -> None:
        """A product that skips a command, or cuts its output, must not look fast for it."""
        if len(self.exchanges) != self.turns + 1:
            raise RuntimeError(f"{self.turns} turns took {len(self.exchanges)} requests.")
        for turn, exchange in enumerate(self.exchanges[1:], start=1):
            if b"%0*d" % (OUTPUT_BYTES, turn) not in exchange.body:
                raise RuntimeError(f"The output of command {turn} did not reach the model.")


class Model:
    def __init__(self, url: str, shell_call: ShellCall) -> None:
        self.url = url
        self._shell_call = shell_call
        self._jobs: dict[bytes, Job] = {}

    def job(self, *, turns: int, think_seconds: float = 0) -> Job:
        job = Job(turns, think_seconds)
        self._jobs[job.prompt.encode()] = job
        return job

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        parts = [await receive()]
        while parts[-1].get("more_body"):
            parts.append(await receive())
        received = time.monotonic()
        if scope["path"].endswith("/chat/completions"):
            status, (content_type, content) = 200, await self._reply(b"".join(part["body"] for part in parts), received)
        else:
            status, content_type, content = 404, "application/json", "{}"
        headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content.encode()})

    async def _reply(self, body: bytes, received: float) -> tuple[str, str]:
        request = json.loads(body)
        prompt = re.search(rb"Do job-\w+\.", body)
        if not (prompt and request.get("tools")):
            return _encode(request, {"content": "A title"})
        job = self._jobs[prompt[0]]
        turn = len(job.exchanges) + 1
        if turn <= job.turns:
            # No two commands are alike, or a product might stop the session as a loop.
            name, arguments = self._shell_call(f"printf %0{OUTPUT_BYTES}d {turn}")
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
            reply = _encode(request, {"content": None, "tool_calls": [call]})
        else:
            reply = _encode(request, {"content": "The job is done."})
        await asyncio.sleep(job.think_seconds)
        job.exchanges.append(Exchange(received, time.monotonic(), body))
        if turn > job.turns:
            job.answered.set()
        return reply


def _encode(request: Json, said: Json) -> tuple[str, str]:
    message = {"role": "assistant", **said}
    ending = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in said else "stop"}
    envelope = {"id": uuid.uuid4().hex, "created": int(time.time()), "model": request["model"]}
    if not request.get("stream"):
        whole = {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": USAGE}
        return "application/json", json.dumps(envelope | whole)
    envelope["object"] = "chat.completion.chunk"
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [ending | {"delta": {}}]},
        {"choices": [], "usage": USAGE},
    ]
    lines = [*(json.dumps(envelope | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


@asynccontextmanager
async def serving(shell_call: ShellCall) -> AsyncIterator[Model]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        model = Model(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", shell_call)
        config = uvicorn.Config(model, lifespan="off", log_level="error", timeout_keep_alive=600)
        server = uvicorn.Server(config)
        served = asyncio.create_task(server.serve([listener]))
        try:
            yield model
        finally:
            server.should_exit = True
            await served
