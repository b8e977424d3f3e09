"""An account is a provider, the credential that opens it and the models that it offers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import urlsplit

from django.utils import timezone

from agents.llm.endpoint import Endpoint, Wire
from agents.providers import prices
from agents.providers.catalog import ModelInfo, Price, Provider, SignIn, Tier, tier_of
from agents.providers.choice import AccountKind
from retinue.core.schema import Frozen

DEFAULT_WINDOW = 32_000


class Secret(Frozen):
    """An API key, or a subscription's tokens."""

    token: str
    refresh_token: str = ""
    expires_at: datetime | None = None
    account_id: str = ""

    def __repr_args__(self) -> list[tuple[str, object]]:
        return []


@dataclass(frozen=True)
class Account:
    provider: Provider
    kind: AccountKind
    base_url: str
    secret: Secret
    models: Mapping[str, ModelInfo] = field(default_factory=dict)
    listed: Mapping[str, ModelInfo] = field(default_factory=dict)  # the part of `models` that the endpoint told
    last_four: str = ""
    problem: str = ""  # why it cannot be used, and what to do
    credential_id: int | None = None  # None for one from the environment
    generation: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)

    def info(self, name: str) -> ModelInfo:
        return self.models.get(name) or ModelInfo(name=name)

    def window(self, name: str) -> int:
        return self.info(name).context_window or prices.published_window(self.provider, name) or DEFAULT_WINDOW

    def tier(self, name: str) -> Tier | None:
        return self.info(name).tier or tier_of(name)

    def price(self, name: str, *, input_tokens: int, at: datetime) -> Price | None:
        return self.info(name).price or prices.published_price(self.provider, name, input_tokens=input_tokens, at=at)

    def priced(self, name: str) -> bool:
        return self.price(name, input_tokens=0, at=timezone.now()) is not None

    @property
    def trusted(self) -> bool:
        """Whether the operator chose the address. Teams have no say in a subscription's."""
        return self.kind == "platform" or self.provider.sign_in is SignIn.DEVICE

    def endpoint(self, name: str) -> Endpoint:
        identity = {"chatgpt-account-id": self.secret.account_id} if self.secret.account_id else {}
        return Endpoint(
            provider=self.provider.id,
            model=name,
            wire=self.info(name).wire or self.provider.wire,
            base_url=self.base_url,
            secret=self.secret.token,
            trusted=self.trusted,
            headers={**self.headers, **identity},
        )


def merge_models(*sources: Iterable[ModelInfo]) -> dict[str, ModelInfo]:
    """Combine what several sources say. A later one wins, but only in what it does say."""
    merged: dict[str, ModelInfo] = {}
    for source in sources:
        for info in source:
            said = {name: value for name, value in info if value is not None}
            merged[info.name] = merged[info.name].model_copy(update=said) if info.name in merged else info
    return merged


def listed_name(name: str, models: Mapping[str, ModelInfo]) -> str:
    """Ollama lists as "name:latest" what people call "name"."""
    return f"{name}:latest" if name not in models and f"{name}:latest" in models else name


def api_url(provider: Provider, address: str) -> str:
    """The API's base for an address as people paste it: bare, with a last slash, or down to the method."""
    address = re.sub(r"(/chat/completions|/responses|/v1/messages)?/*$", "", address.strip(), count=1)
    if provider.wire in (Wire.MESSAGES, Wire.GEMINI):
        # These clients add the version themselves.
        address = re.sub(r"/v1(beta)?$", "", address)
    if not address:
        return provider.base_url
    return address if urlsplit(address).path else address + provider.api_path


def last_four(key: str) -> str:
    """Nothing of a short key, of which four characters would be too much."""
    return key[-4:] if len(key) >= 12 else ""
