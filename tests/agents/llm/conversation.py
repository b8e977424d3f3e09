"""Helpers for talking to a ScriptedModel through `agents.llm`."""

import base64
from dataclasses import replace

import pytest

from agents.llm.client import complete
from agents.llm.endpoint import Endpoint, Wire
from agents.llm.failures import ModelFailure
from agents.llm.messages import Image, Request, ToolMessage, ToolSpec, UserMessage

KEY = "sk-test-Zq81xLm4Vb7Nc2Rt9Yw0"
PICTURE = Image(media_type="image/png", data=base64.b64decode("iVBORw0KGgoAAAANSUhEUg=="))
BASH = ToolSpec(
    name="bash",
    description="Run a command.",
    parameters={"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)

# Each way to reach a model: provider, model, wire, and the server's dialect.
ROUTES = {
    "chat": ("openai-compatible", "scripted", Wire.CHAT, None),
    "responses": ("openai", "gpt-6.2-sol", Wire.RESPONSES, None),
    "messages": ("anthropic", "claude-sonnet-5-6", Wire.MESSAGES, None),
    "gemini": ("google", "gemini-4-neon", Wire.GEMINI, None),
    "azure": ("azure-openai", "gpt-6.2-sol", Wire.RESPONSES, None),
    "openrouter": ("openrouter", "anthropic/claude-sonnet-4.6", Wire.CHAT, "openrouter"),
    "deepseek": ("deepseek", "deepseek-reasoner", Wire.CHAT, None),
    "ollama": ("ollama", "deepseek-r1:8b", Wire.CHAT, "ollama"),
    "copilot-chat": ("github-copilot", "gemini-3-pro-preview", Wire.CHAT, "copilot"),
    "copilot-responses": ("github-copilot", "gpt-6-sol", Wire.RESPONSES, "copilot"),
    "copilot-messages": ("github-copilot", "claude-sonnet-4.6", Wire.MESSAGES, "copilot"),
    "chatgpt": ("chatgpt", "gpt-6.2-sol", Wire.RESPONSES, "codex"),
    "unheard-of": ("unheard-of", "big-model", Wire.CHAT, None),
}
every_route = pytest.mark.parametrize("route", ROUTES)
every_wire = pytest.mark.parametrize("route", [wire.value for wire in Wire])


class Conversation:
    def __init__(self, server, route, *steps, prompt="Go.", **endpoint):
        self.server = server
        self.messages = [UserMessage(text=prompt)]
        self.use(route, **endpoint)
        server.script(prompt, *steps)

    def use(self, route, **changes):
        provider, model, wire, self.server.dialect = ROUTES[route]
        headers = {"chatgpt-account-id": "account-1"} if provider == "chatgpt" else {}
        self.endpoint = replace(Endpoint(provider, model, wire, self.server.url, KEY, True, headers), **changes)

    @property
    def sent(self):
        return self.server.requests[-1]

    def ask(self, *, on_delta=None, interrupt=None, **options):
        request = Request(**{"system": "Be brief.", "tools": (BASH,), "messages": tuple(self.messages), **options})
        return complete(self.endpoint, request, on_delta=on_delta, interrupt=interrupt)

    def turn(self, result="ok", **options):
        """Ask, and answer each call with `result`."""
        reply = self.ask(**options)
        self.messages.append(reply.message)
        self.messages += [ToolMessage(call_id=call.id, name=call.name, text=result) for call in reply.message.calls]
        return reply

    def failure(self, **options):
        with pytest.raises(ModelFailure) as raised:
            self.ask(**options)
        return raised.value
