"""The providers that Retinue knows. Adding one is an entry in `PROVIDERS`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from agents.llm.endpoint import Wire
from retinue.core.schema import Frozen

NAME_LENGTH = 200
MAX_RATE = 100_000
MAX_WINDOW = 1_000_000_000

Rate = Annotated[Decimal, Field(ge=0, le=MAX_RATE)]
TokenCount = Annotated[int, Field(gt=0, le=MAX_WINDOW)]


class Tier(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    XHIGH = "xhigh"


class SignIn(StrEnum):
    KEY = "API key"
    OPTIONAL_KEY = "Address, key optional"
    DEVICE = "Subscription sign-in"


class Price(Frozen):
    """US dollars for a million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate
    cache_write: Rate


class ModelInfo(Frozen):
    """What one source (the catalog, an endpoint, an admin) says about a model. None means that it does not say."""

    name: str = Field(pattern=r"^[^\s\p{C}]+$", max_length=NAME_LENGTH)
    context_window: TokenCount | None = None
    max_output: TokenCount | None = None
    tier: Tier | None = None
    wire: Wire | None = None
    price: Price | None = None


@dataclass(frozen=True)
class Provider:
    id: str
    label: str
    wire: Wire
    base_url: str = ""
    sign_in: SignIn = SignIn.KEY
    key_variable: str = ""
    url_variable: str = ""
    # The path of the API, for an address that was given without one.
    api_path: str = ""
    price_source: str = ""  # the provider's id in genai-prices
    models: tuple[ModelInfo, ...] = ()
    lists_models: bool = False
    # False where the API refuses a limit on output, so a budget must allow for the model's longest reply.
    limits_output: bool = True


def _models(*names: str, max_output: int, context_window: int | None = None) -> tuple[ModelInfo, ...]:
    return tuple(ModelInfo(name=name, max_output=max_output, context_window=context_window) for name in names)


_GPT = ("gpt-6.3-astra", "gpt-6.2-sol", "gpt-6-luna")
_CLAUDE = ("claude-fable-5-2", "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")

PROVIDERS = {
    provider.id: provider
    for provider in (
        Provider(
            "openai",
            "OpenAI",
            Wire.RESPONSES,
            "https://api.openai.com/v1",
            key_variable="OPENAI_API_KEY",
            url_variable="OPENAI_BASE_URL",
            api_path="/v1",
            price_source="openai",
            models=_models(*_GPT, max_output=128_000),
        ),
        Provider(
            "anthropic",
            "Anthropic",
            Wire.MESSAGES,
            "https://api.anthropic.com",
            key_variable="ANTHROPIC_API_KEY",
            url_variable="ANTHROPIC_BASE_URL",
            price_source="anthropic",
            models=_models(*_CLAUDE, max_output=64_000),
        ),
        Provider(
            "google",
            "Google Gemini",
            Wire.GEMINI,
            "https://generativelanguage.googleapis.com",
            key_variable="GEMINI_API_KEY",
            url_variable="GOOGLE_GEMINI_BASE_URL",
            price_source="google",
            models=_models("gemini-4-carbon", "gemini-4-neon", "gemini-4-hydrogen", max_output=64_000),
        ),
        Provider(
            "azure-openai",
            "Azure OpenAI",
            Wire.RESPONSES,
            key_variable="AZURE_OPENAI_API_KEY",
            url_variable="AZURE_OPENAI_ENDPOINT",
            api_path="/openai/v1",
            price_source="azure",
        ),
        Provider(
            "openrouter",
            "OpenRouter",
            Wire.CHAT,
            "https://openrouter.ai/api/v1",
            key_variable="OPENROUTER_API_KEY",
            url_variable="OPENROUTER_BASE_URL",
            api_path="/api/v1",
            price_source="openrouter",
            lists_models=True,
        ),
        Provider(
            "deepseek",
            "DeepSeek",
            Wire.CHAT,
            "https://api.deepseek.com",
            key_variable="DEEPSEEK_API_KEY",
            url_variable="DEEPSEEK_BASE_URL",
            price_source="deepseek",
            models=_models("deepseek-v4-pro", "deepseek-flash", max_output=64_000),
        ),
        Provider(
            "ollama",
            "Ollama",
            Wire.CHAT,
            sign_in=SignIn.OPTIONAL_KEY,
            key_variable="OLLAMA_API_KEY",
            url_variable="OLLAMA_BASE_URL",
            api_path="/v1",
            lists_models=True,
        ),
        Provider(
            "openai-compatible",
            "OpenAI-compatible endpoint",
            Wire.CHAT,
            sign_in=SignIn.OPTIONAL_KEY,
            key_variable="RETINUE_MODEL_KEY",
            url_variable="RETINUE_MODEL_URL",
            lists_models=True,
        ),
        Provider(
            "github-copilot",
            "GitHub Copilot",
            Wire.CHAT,
            "https://api.githubcopilot.com",
            sign_in=SignIn.DEVICE,
            url_variable="RETINUE_COPILOT_URL",
            price_source="github-copilot",
            lists_models=True,
        ),
        Provider(
            "chatgpt",
            "ChatGPT Plus/Pro",
            Wire.RESPONSES,
            "https://chatgpt.com/backend-api/codex",
            sign_in=SignIn.DEVICE,
            url_variable="RETINUE_CHATGPT_URL",
            models=_models(*_GPT, max_output=128_000, context_window=272_000),
            limits_output=False,
        ),
    )
}

# Vendors name a line of models alike from version to version, so these also place what an endpoint lists.
_LINES = {
    Tier.XHIGH: r"claude-fable-V",
    Tier.HIGH: r"claude-opus-V|gpt-V-astra|gemini-V-carbon",
    Tier.MEDIUM: r"claude-sonnet-V|gpt-V-sol|gemini-V-neon|deepseek-vV-pro",
    Tier.LOW: r"claude-haiku-V|gpt-V-(luna|mini)|gemini-V-(hydrogen|flash)|deepseek(-vV)?-flash",
}
_TIER_PATTERNS = {tier: re.compile(lines.replace("V", r"\d+([.-]\d+)*")) for tier, lines in _LINES.items()}


def tier_of(name: str) -> Tier | None:
    return next((tier for tier, pattern in _TIER_PATTERNS.items() if pattern.fullmatch(_bare(name))), None)


def family_of(name: str) -> str:
    """The name's first word, such as "claude" for "anthropic/claude-opus-5.6"."""
    return re.split(r"[^a-z]", _bare(name), maxsplit=1)[0]


def _bare(name: str) -> str:
    return name.rpartition("/")[2].lower()
