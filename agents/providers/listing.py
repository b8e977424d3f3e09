"""Asks an endpoint which models it has. A team's endpoint may answer anything, so every field is checked."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import httpx2

from agents.llm.endpoint import Wire
from agents.providers.accounts import Account
from agents.providers.catalog import ModelInfo, Price
from agents.providers.prices import MILLION
from retinue.core import eventloop, http
from retinue.core.database import release_connection
from retinue.core.outbound import PrivateAddress

MAX_BYTES = 20 * 1024 * 1024
MAX_MODELS = 2_000
SECONDS = 30
# What Ollama gives a model when nothing says otherwise and memory is short. It cuts longer input without a word.
OLLAMA_SMALLEST_WINDOW = 4_096

_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_COPILOT_WIRES = {"/v1/messages": Wire.MESSAGES, "/responses": Wire.RESPONSES, "/chat/completions": Wire.CHAT}

Entry = dict[str, Any]


class ListingFailed(Exception):
    """The message is fit to show: it quotes nothing that the endpoint said."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


def list_models(account: Account) -> list[ModelInfo]:
    """The models that can call tools, as far as the endpoint tells."""
    release_connection()
    read = {"ollama": _ollama, "github-copilot": _copilot}.get(account.provider.id, _compatible)
    try:
        return eventloop.run(asyncio.wait_for(read(account), SECONDS))
    except PrivateAddress as refusal:
        failure = ListingFailed(refusal.detail)
    except httpx2.HTTPError, httpx2.InvalidURL, TimeoutError:
        failure = ListingFailed(
            f"Nothing answers at {account.base_url}. Check the address, and that it is running.", transient=True
        )
    except _MALFORMED:
        failure = ListingFailed(f"{account.base_url} did not answer with a list of models. Check the address.")
    raise failure


async def _compatible(account: Account) -> list[ModelInfo]:
    entries = (await _ask(account, f"{account.base_url}/models"))["data"] or []
    windows: dict[str, int] = {}
    if any(isinstance(entry, dict) and entry.get("owned_by") == "library" for entry in entries):  # Ollama's mark
        with suppress(ListingFailed):
            windows = await _ollama_windows(account)

    def read(entry: Entry) -> ModelInfo | None:
        if "tools" not in entry.get("supported_parameters", ["tools"]):
            return None
        # As OpenRouter, vLLM, Groq and llama.cpp name it.
        reported = [entry.get(key) for key in ("context_length", "max_model_len", "context_window")]
        reported += [(entry.get("meta") or {}).get("n_ctx"), windows.get(entry["id"])]
        return ModelInfo(
            name=entry["id"],
            context_window=next(filter(None, reported), None),
            max_output=(entry.get("top_provider") or {}).get("max_completion_tokens"),
            price=_openrouter_price(entry.get("pricing")) if account.provider.id == "openrouter" else None,
        )

    return list(_each(entries, read))


def _openrouter_price(pricing: Any) -> Price | None:
    """None also for its routers, whose price is given as -1."""
    with suppress(*_MALFORMED):
        rates = {"input": pricing["prompt"], "output": pricing["completion"]}
        rates |= {f"cache_{use}": pricing.get(f"input_cache_{use}") or pricing["prompt"] for use in ("read", "write")}
        return Price(**{name: Decimal(str(rate)) * MILLION for name, rate in rates.items()})
    return None


async def _copilot(account: Account) -> list[ModelInfo]:
    entries = (await _ask(account, f"{account.base_url}/models", headers={"X-GitHub-Api-Version": "2026-06-01"}))[
        "data"
    ]
    # Some individual accounts have every picker flag off, and then the policy alone decides.
    has_picker = any(entry.get("model_picker_enabled") for entry in entries)

    def read(entry: Entry) -> ModelInfo | None:
        supports, limits = (entry["capabilities"].get(key, {}) for key in ("supports", "limits"))
        enabled = entry.get("policy", {}).get("state", "enabled") == "enabled"
        if not (enabled and supports.get("tool_calls") and (entry.get("model_picker_enabled") or not has_picker)):
            return None
        paths = entry.get("supported_endpoints") or ["/chat/completions"]
        return ModelInfo(
            name=entry["id"],
            context_window=limits.get("max_prompt_tokens") or limits.get("max_context_window_tokens"),
            max_output=limits.get("max_output_tokens"),
            wire=[wire for path, wire in _COPILOT_WIRES.items() if path in paths][0],  # noqa: RUF015
        )

    return list(_each(entries, read))


async def _ollama(account: Account) -> list[ModelInfo]:
    """A model's window is what Ollama loads it with, which is usually far less than it was trained for."""
    root = account.base_url.removesuffix("/v1")
    windows = await _ollama_windows(account)
    entries = (await _ask(account, f"{root}/api/tags"))["models"][:MAX_MODELS]
    for entry in entries:
        entry |= await _ask(account, f"{root}/api/show", json={"model": entry["name"]})

    def read(entry: Entry) -> ModelInfo | None:
        if "tools" not in entry.get("capabilities", ["tools"]):
            return None
        pinned = re.search(r"^num_ctx\s+(\d+)", entry.get("parameters", ""), re.MULTILINE)
        window = windows.get(entry["name"]) or (int(pinned[1]) if pinned else OLLAMA_SMALLEST_WINDOW)
        return ModelInfo(name=entry["name"], context_window=window)

    return list(_each(entries, read))


async def _ollama_windows(account: Account) -> dict[str, int]:
    """Only a loaded model reports its window, so one that was seen earlier is kept."""
    loaded = (await _ask(account, f"{account.base_url.removesuffix('/v1')}/api/ps"))["models"]
    earlier = {name: info.context_window for name, info in account.listed.items() if info.context_window}
    return earlier | {entry["name"]: entry["context_length"] for entry in loaded if entry.get("context_length")}


def _each(entries: list[Entry], read: Callable[[Entry], ModelInfo | None]) -> Iterator[ModelInfo]:
    for entry in entries[:MAX_MODELS]:
        # One odd entry must not cost the others.
        with suppress(*_MALFORMED):
            if info := read(entry):
                yield info


async def _ask(account: Account, url: str, *, headers: dict[str, str] | None = None, **body: Any) -> Any:
    bearer = {"Authorization": f"Bearer {account.secret.token}"} if account.secret.token else {}
    headers = {**account.headers, **bearer, **(headers or {})}
    async with http.client(trusted=account.trusted).stream(
        "POST" if body else "GET", url, headers=headers, **body
    ) as reply:
        if reply.status_code in (401, 403):
            raise ListingFailed(f"{account.provider.label} refused the credential (HTTP {reply.status_code}).")
        if not reply.is_success:
            transient = reply.is_server_error or reply.status_code == 429
            raise ListingFailed(f"{url} answered HTTP {reply.status_code}.", transient=transient)
        content = bytearray()
        async for chunk in reply.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise ListingFailed(f"{url} answered with more than {MAX_BYTES >> 20} MB.")
    return json.loads(content)
