"""What the pages show of providers and models. No account, and so no secret, is handed to a template."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils import timezone

from agents.providers import environment
from agents.providers.accounts import Account
from agents.providers.catalog import PROVIDERS, Price, Provider, SignIn, Tier
from agents.providers.holders import Holder, TeamHolder


@dataclass(frozen=True)
class ProviderRow:
    provider: Provider
    url: str
    source: str  # whose credential is in use; empty if there is none
    is_saved_here: bool
    last_four: str
    problem: str
    model_count: int

    @property
    def is_subscription(self) -> bool:
        return self.provider.sign_in is SignIn.DEVICE

    @property
    def can_sign_in(self) -> bool:
        return not environment.subscription_problem(self.provider)


@dataclass(frozen=True)
class ModelRow:
    name: str
    window: int
    tier: Tier | None
    price: Price | None
    is_described: bool


def url_for(holder: Holder, name: str, *arguments: str) -> str:
    if isinstance(holder, TeamHolder):
        return reverse(name, args=[holder.actor.team.slug, *arguments])
    return reverse(f"platform-{name}", args=arguments)


def provider_rows(holder: Holder) -> list[ProviderRow]:
    """Connected providers come first. A subscription is one person's, so the platform has none."""
    accounts = holder.accounts()
    offered = [each for each in PROVIDERS.values() if holder.kind == "team" or each.sign_in is not SignIn.DEVICE]
    rows = [provider_row(holder, provider, accounts.get(provider.id)) for provider in offered]
    return sorted(rows, key=lambda row: not row.source)


def provider_row(holder: Holder, provider: Provider, account: Account | None) -> ProviderRow:
    url = url_for(holder, "model-provider", provider.id)
    if account is None:
        problem = environment.subscription_problem(provider) if provider.sign_in is SignIn.DEVICE else ""
        return ProviderRow(provider, url, "", False, "", problem, len(provider.models))
    if holder.kind == "team":
        source = "Team's own" if account.kind == "team" else "From the platform"
    else:
        source = "Added here" if account.credential_id else "From the environment"
    is_own = account.kind == holder.kind
    last_four = account.last_four if is_own and holder.may_change else ""
    is_saved_here = is_own and account.credential_id is not None
    return ProviderRow(provider, url, source, is_saved_here, last_four, account.problem, len(account.models))


def model_rows(account: Account, described: set[str]) -> list[ModelRow]:
    now = timezone.now()
    return [
        ModelRow(
            name,
            account.window(name),
            account.tier(name),
            account.price(name, input_tokens=0, at=now),
            name in described,
        )
        for name in account.models
    ]
