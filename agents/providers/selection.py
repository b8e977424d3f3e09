"""Which model a session or a subagent gets. Nothing here uses the network."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.messages import ThinkingLevel
from agents.providers.accounts import DEFAULT_WINDOW, Account
from agents.providers.catalog import PROVIDERS, Tier, family_of
from agents.providers.choice import AccountKind, ModelChoice
from agents.providers.setup import Setup, setup_for
from retinue.core.errors import Unprocessable
from teams.models import Team

_TIERS = list(Tier)


@dataclass(frozen=True)
class Resolution:
    choice: ModelChoice
    why: str


def default_model(team: Team) -> ModelChoice:
    return default_in(setup_for(team.pk))


def default_in(setup: Setup) -> ModelChoice:
    """The team's choice; else the platform's; else the medium tier of the first provider that has a model."""
    ref = setup.preferences.default_model or (setup.platform.default_model if setup.granted else "")
    provider_id, _, name = ref.partition("/")
    account = setup.accounts.get(provider_id)
    # The team's own endpoint need not have the model that the operator chose for the platform's.
    if account and (setup.preferences.default_model or name in account.models):
        return choose(account, name, setup.thinking)
    if not setup.preferences.default_model:
        # The operator's choice gives way only to the team's own accounts, never to another that the operator pays for.
        for account in (setup.own if ref else setup.accounts).values():
            if account.models:
                return choose(account, nearest_model(account, Tier.MEDIUM), setup.thinking)
    if ref:
        problem = f"The default model is {ref}, but this team has no credential for {provider_id}."
    elif setup.accounts:
        problem = "None of this team's providers has a model yet."
    else:
        problem = "This team has no model yet."
    fix = "An admin can connect a provider and choose a model under Agent, on the Models tab"
    if setup.platform.accounts and not setup.granted:
        fix += ", or the operator can let the team use the platform's providers"
    raise Unprocessable("no_model", f"{problem} {fix}.")


def model_resolve(*, team_id: int, wanted: str, parent: ModelChoice) -> Resolution:
    """`wanted` is "inherit", a tier or "provider/model". The thinking level is always the parent's."""
    wanted = wanted.strip()
    if wanted.lower() == "inherit":
        return Resolution(parent, "It inherits the parent's model.")
    setup = setup_for(team_id)
    if wanted.lower() in _TIERS:
        return resolve_tier(setup, Tier(wanted.lower()), parent)
    account, name = find_model(setup, wanted)
    return Resolution(choose(account, name, parent.thinking), "It was asked for by name.")


def find_model(setup: Setup, ref: str) -> tuple[Account, str]:
    provider_id, _, name = ref.partition("/")
    provider = PROVIDERS.get(provider_id.lower())
    if provider is None or not name:
        reason = f"a model is inherit, a tier ({', '.join(Tier)}) or provider/model, with a provider of the Models tab."
    elif (account := setup.accounts.get(provider.id)) is None:
        reason = f"this team has no credential for {provider.label}. An admin can connect it on the Models tab."
    elif account.problem:
        reason = account.problem
    elif name in account.models or setup.preferences.default_model == ref:
        return account, name
    else:
        reason = f"{provider.label} offers no such model here. An admin can add it on the Models tab."
    raise Unprocessable("model_unavailable", f"{ref} cannot be used: {reason}", attr="model")


def resolve_tier(setup: Setup, tier: Tier, parent: ModelChoice) -> Resolution:
    usable = [account for account in setup.accounts.values() if not account.problem]
    candidates = [(account, name) for account in usable for name in _newest_first(account.models) if account.tier(name)]
    if not candidates:
        return Resolution(parent, "No model that the team can use has a tier, so it keeps the parent's.")

    def rank(candidate: tuple[Account, str]) -> tuple[float, bool, bool, bool]:
        account, name = candidate
        return (
            _distance(account.tier(name), tier),
            account.provider.id != parent.provider,
            family_of(name) != family_of(parent.name),
            name != parent.name,
        )

    account, name = min(candidates, key=rank)
    if account.tier(name) is not tier:
        why = f"No provider has a model of the {tier} tier; {account.tier(name)} is the nearest."
    elif account.provider.id != parent.provider:
        why = f"The parent's provider has no model of the {tier} tier, and {account.provider.label} has."
    elif family_of(name) != family_of(parent.name):
        why = f"The {tier} tier of the parent's provider."
    else:
        why = f"The {tier} tier of the parent's provider and family."
    return Resolution(choose(account, name, parent.thinking), why)


def nearest_model(account: Account, tier: Tier) -> str:
    """Of an account's models, the newest in the nearest tier; the first listed if none has a tier."""
    tiered = [name for name in _newest_first(account.models) if account.tier(name)]
    return min(tiered, key=lambda name: _distance(account.tier(name), tier), default=next(iter(account.models)))


def context_window(team_id: int, choice: ModelChoice) -> int:
    account = setup_for(team_id).of_kind(choice.account).get(choice.provider)
    return account.window(choice.name) if account else DEFAULT_WINDOW


def account_for(setup: Setup, provider_id: str, kind: AccountKind) -> Account:
    """The account that was chosen when the session began, and never the other one in its place."""
    account = setup.of_kind(kind).get(provider_id)
    label = PROVIDERS[provider_id].label
    if account is not None and account.problem:
        raise ModelFailure(FailureKind.DEAD_KEY, account.problem)
    if account is not None:
        return account
    if kind == "team":
        problem = f"The team's {label} credential was removed. An admin can connect it again on the Models tab."
    elif setup.granted:
        problem = f"The platform no longer supplies {label}. Ask the operator, or start a session on another model."
    else:
        problem = "This team may no longer use the platform's providers. Ask the operator, or start a new session."
    raise ModelFailure(FailureKind.UNAVAILABLE, problem)


def choose(account: Account, name: str, thinking: ThinkingLevel) -> ModelChoice:
    return ModelChoice(provider=account.provider.id, name=name, thinking=thinking, account=account.kind)


def _distance(tier: Tier | None, wanted: Tier) -> float:
    assert tier is not None
    steps = _TIERS.index(tier) - _TIERS.index(wanted)
    # Of two tiers equally far, the more capable one is nearer.
    return steps if steps >= 0 else 0.5 - steps


def _newest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)], reverse=True)
