"""A scripted model on a loopback port, which speaks four wire APIs and refuses what the real ones would.

with ScriptedModel() as model:
    model.script("fix the bug", call("bash", command="ls"), say("Fixed."))
    ...  # point a provider at model.url
    assert model.requests_for("fix the bug")[-1].results == ["README.md"]
    assert not model.violations
"""

import json
import socket
import threading
import zlib
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.steps import DONE, Failure, Tokens, call, calls, cut, fail, held, raw_call, resolve, say
from tests.servers.wires import chat, gemini, messages, responses
from tests.servers.wires.common import ModelRequest, Violation
from tests.servers.wires.dialects import DIALECTS

__all__ = ["ScriptedModel", "Tokens", "call", "calls", "cut", "fail", "held", "raw_call", "say"]

# How the system prompt of a title call begins.
TITLE_CALL = "Name the task in the message"

WIRES = {"chat": chat, "responses": responses, "messages": messages, "gemini": gemini}
PATHS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/v1/messages": "messages",
    ":streamGenerateContent": "gemini",
}


class ScriptedModel:
    """`key` is the key to require, or a function that judges one. `dialect` is a name in DIALECTS.

    `models` is what it lists: names, or whole entries with an "id". Each of the three can be changed while it runs.

    Title calls are no part of a conversation: they go to `title_requests`, and get the step `title`. That is a refusal
    unless a test sets it, so they leave no usage and change no title.
    """

    def __init__(self, *, key=None, dialect=None, models=("scripted",), context_window=32_768):
        self.key = key
        self.dialect = dialect
        self.models = list(models)
        self.context_window = context_window
        self.requests = []
        self.title_requests = []
        self.title = Failure(400, message="No title is scripted.")
        self.violations = []
        self.connections_opened = 0
        self.closed = threading.Event()
        self._scripts = {}
        self._server = _Server(self)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, marker, *steps):
        """Serve `steps` to conversations whose first user message contains `marker`; the longest marker wins.

        The number of assistant messages picks the step, so a request repeated after a crash gets the same reply.
        """
        self._scripts = {**self._scripts, marker: steps}

    def requests_for(self, marker):
        return [request for request in self.requests if marker in request.prompt]

    def step_for(self, request):
        scripts = self._scripts
        marker = max((marker for marker in scripts if marker in request.prompt), key=len, default=None)
        steps = scripts.get(marker, ())
        return resolve(steps[request.turn] if request.turn < len(steps) else DONE, request)

    def accepts(self, key):
        return self.key is None or (self.key(key) if callable(self.key) else key == self.key)

    def listing(self, path):
        entries = [entry if isinstance(entry, dict) else {"id": entry} for entry in self.models]
        tags = [{"name": entry["id"], "model": entry["id"]} for entry in entries]
        if path.endswith("/v1beta/models"):
            return {"models": [{"name": f"models/{entry['id']}"} for entry in entries]}
        if path.endswith("/models"):
            return {"object": "list", "data": [{"object": "model", **entry} for entry in entries]}
        return {
            "/api/tags": {"models": tags},
            "/api/ps": {"models": [{**tag, "context_length": self.context_window} for tag in tags]},
            "/api/show": {
                "capabilities": ["completion", "tools"],
                "model_info": {"general.architecture": "llama", "llama.context_length": self.context_window},
            },
        }.get(path)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.connections = set()

    def server_close(self):
        super().server_close()
        # Shared clients keep connections open, and the next server may get this port.
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        self.server.model.connections_opened += 1
        with suppress(ConnectionError):  # clients are interrupted and killed on purpose
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        model = self.server.model
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionResetError
        path = self.path.partition("?")[0]
        name = next((name for ending, name in PATHS.items() if path.endswith(ending)), None)
        wire = WIRES.get(name, chat)
        if not model.accepts(key := self._key()):
            # Real providers quote the key, too.
            self._fail(wire, Failure(401, "invalid_api_key", f"Incorrect API key provided: {key}"))
        elif name:
            self._converse(model, name, raw)
        elif listing := model.listing(path):
            self._send(200, listing)
        else:
            self._fail(wire, Failure(404, message=f"No such path: {path}"))

    do_GET = do_POST

    def _key(self):
        named = (self.headers.get(name) for name in ("x-api-key", "x-goog-api-key", "api-key"))
        return next(filter(None, named), self.headers.get("Authorization", "").removeprefix("Bearer "))

    def _converse(self, model, name, raw):
        wire, dialect = WIRES[name], DIALECTS[model.dialect]
        headers = {header.lower(): value for header, value in self.headers.items()}
        try:
            request = ModelRequest(name, self.path, headers, raw, json.loads(raw), model.closed)
            wire.parse(request)
            dialect.check(request)
        except (Violation, KeyError, TypeError, ValueError) as error:
            failure = error.failure if isinstance(error, Violation) else Failure(400, message=f"Malformed: {error!r}")
            model.violations.append(f"{name}: {failure.message}")
            return self._fail(wire, failure)
        is_title = request.system.startswith(TITLE_CALL)
        (model.title_requests if is_title else model.requests).append(request)
        step = resolve(model.title, request) if is_title else model.step_for(request)
        if isinstance(step, Failure):
            return self._stream(wire.error_events(request, step)) if step.in_stream else self._fail(wire, step)
        events = list(dialect.restyle(request, wire.events(request, _filled_in(step, request))))
        last_delta = max((index for index, event in enumerate(events) if event.is_delta), default=0)
        if step.cut:
            return self._stream(events[:last_delta])
        if step.pause:
            return self._stream(events[last_delta:], events[:last_delta], lambda: step.pause.block(request))
        return self._stream(events, pace=step.pace)

    def _stream(self, events, early_events=(), pause=None, pace=None):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if pause:
            self.wfile.write(_chunked(early_events))
            pause()
        while pace and len(events) > 1:
            pace(events[0])
            self.wfile.write(_chunked([events.pop(0)]))
        self.wfile.write(_chunked(events) + b"0\r\n\r\n")

    def _fail(self, wire, failure):
        in_header = failure.retry_after is not None and wire is not gemini
        self._send(failure.status, failure.body or wire.error(failure), failure.retry_after if in_header else None)

    def _send(self, status, body, retry_after=None):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(content)


def _filled_in(answer, request):
    stamp = f"{zlib.crc32(request.raw):08x}"
    named = [
        each if each.id is not None else replace(each, id=f"call_{stamp}_{n}") for n, each in enumerate(answer.calls)
    ]
    written = len(answer.text + answer.thinking) + sum(len(each.arguments) for each in named)
    return replace(answer, calls=tuple(named), tokens=answer.tokens or Tokens(len(request.raw) // 4, written // 4 + 1))


def _chunked(events):
    """Three HTTP chunks, whose edges fall inside events."""
    content = b"".join(event.encode() for event in events)
    size = len(content) // 3 + 1
    pieces = (content[start : start + size] for start in range(0, len(content), size))
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
