"""Providers that speak a wire API with rules of their own."""

from itertools import count

from tests.servers.wires.common import require


class Standard:
    def check(self, request):
        pass

    def restyle(self, request, events):
        return events


class Copilot(Standard):
    EFFORTS = (None, "none", "low", "medium", "high", "xhigh")

    def check(self, request):
        headers, body = request.headers, request.body
        require(headers.get("authorization", "").startswith("Bearer "), "Missing bearer token.", status=401)
        require(headers.get("x-initiator") in ("user", "agent"), "X-Initiator must be user or agent.")
        require(request.wire in self.wires(request.model), "Wrong API for the model.", code="unsupported_api_for_model")
        if any(message.images for message in request.messages):
            require(headers.get("copilot-vision-request") == "true", "Images need Copilot-Vision-Request.")
        effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
        require(effort in self.EFFORTS, f"Unsupported effort {effort}.", code="invalid_reasoning_effort")
        if request.wire == "chat":
            require("max_tokens" not in body, "max_tokens is not supported.", body="Bad Request")

    @staticmethod
    def wires(model):
        if model.startswith("claude"):
            return ("messages", "chat")
        return ("responses",) if model.startswith(("gpt-5", "gpt-6", "grok", "mai")) else ("chat",)

    def restyle(self, request, events):
        ids = count()
        if request.wire == "chat":
            events = ChatReasoning("reasoning_text").restyle(request, events)
        for event in events:
            if request.wire == "responses":
                self._rotate_ids(event.data, ids)
            elif request.wire == "chat" and isinstance(event.data, dict):
                self._thin_out(event.data)
            yield event

    @staticmethod
    def _rotate_ids(data, ids):
        if "item_id" in data:
            data["item_id"] = f"rotated{next(ids)}"
        if "item" in data:
            data["item"] = {**data["item"], "id": f"rotated{next(ids)}"}
        if "response" in data:
            data["response"]["output"] = [{**item, "id": f"rotated{next(ids)}"} for item in data["response"]["output"]]

    @staticmethod
    def _thin_out(data):
        data.pop("object", None)
        data.pop("created", None)
        for choice in data.get("choices", []):
            del choice["index"]


class Codex(Standard):
    REJECTED = ("max_output_tokens", "temperature", "top_p", "prompt_cache_retention", "prompt_cache_options")

    def check(self, request):
        def rule(condition, detail, status=400):
            require(condition, detail, status=status, body={"detail": detail})

        rule(request.wire == "responses", "Not Found", 404)
        rule(request.headers.get("chatgpt-account-id"), "Missing account id", 401)
        rule(request.headers.get("originator"), "Missing originator")
        rule(request.body.get("store") is False, "Store must be set to false")
        rule(b'"prompt_cache_breakpoint":' not in request.raw, "Unsupported parameter: prompt_cache_breakpoint")
        for name in self.REJECTED:
            rule(name not in request.body, f"Unsupported parameter: {name}")


class ChatReasoning(Standard):
    """Chat Completions has no standard field for thinking."""

    def __init__(self, name, wrap=str):
        self.name = name
        self.wrap = wrap

    def restyle(self, request, events):
        for event in events:
            for choice in event.data["choices"] if isinstance(event.data, dict) else []:
                if text := choice["delta"].pop("reasoning_content", None):
                    choice["delta"][self.name] = self.wrap(text)
            yield event


class Ollama(ChatReasoning):
    def check(self, request):
        effort = request.body.get("reasoning_effort", "none")
        require(effort in ("none", "low", "medium", "high", "max"), f"invalid reasoning value: {effort!r}")


DIALECTS = {
    None: Standard(),
    "codex": Codex(),
    "copilot": Copilot(),
    "ollama": Ollama("reasoning"),
    "openrouter": ChatReasoning(
        "reasoning_details", lambda text: [{"type": "reasoning.text", "text": text, "index": 0}]
    ),
}
