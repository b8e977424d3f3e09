"""Everything that decides a team's model calls, read once and remembered until any of it changes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from django.db import connection, transaction

from agents.llm.messages import ThinkingLevel
from agents.providers import environment
from agents.providers.accounts import Account, Secret, merge_models
from agents.providers.catalog import PROVIDERS, ModelInfo, SignIn
from agents.providers.choice import AccountKind
from agents.providers.models import (
    Credential,
    PlatformCredential,
    PlatformPreferences,
    Preferences,
    TeamCredential,
    TeamPreferences,
)
from retinue.core.encryption import Unreadable
from retinue.core.errors import NotFound
from retinue.core.ids import new_id
from teams.access import lock_team


@dataclass(frozen=True)
class Platform:
    accounts: Mapping[str, Account]
    default_model: str
    preferences: PlatformPreferences


@dataclass(frozen=True)
class Setup:
    """Shared between threads: change nothing in it."""

    preferences: TeamPreferences
    granted: bool
    own: Mapping[str, Account]
    # The platform's accounts as this team sees them, and none without a grant.
    supplied: Mapping[str, Account]
    platform: Platform

    @property
    def accounts(self) -> dict[str, Account]:
        """The account in use for each provider. The team's hides the platform's even while it is failing."""
        return {**self.supplied, **self.own}

    @property
    def thinking(self) -> ThinkingLevel:
        return ThinkingLevel(self.preferences.thinking)

    def of_kind(self, kind: AccountKind) -> Mapping[str, Account]:
        return self.own if kind == "team" else self.supplied


# Written out because every model call runs it, and the ORM would take ten times as long to build it.
_REVISIONS = """
    SELECT created_by_operator,
           (SELECT revision FROM agents_teampreferences WHERE team_id = teams_team.id),
           (SELECT revision FROM agents_platformpreferences)
    FROM teams_team WHERE id = %s
"""


def setup_for(team_id: int) -> Setup:
    with connection.cursor() as cursor:
        cursor.execute(_REVISIONS, [team_id])
        row = cursor.fetchone()
    if row is None:
        raise NotFound
    return _load(team_id, bool(row[0]), (*row[1:], environment.fingerprint()))


@contextmanager
def changing_team(team_id: int) -> Iterator[TeamPreferences]:
    """Wraps every write to what `Setup` holds for a team, and saves the preferences that it yields."""
    with transaction.atomic():
        lock_team(team_id)
        preferences = TeamPreferences.objects.of(team_id).first() or TeamPreferences(team_id=team_id)
        yield preferences
        preferences.revision = new_id()
        preferences.save()


@contextmanager
def changing_platform() -> Iterator[PlatformPreferences]:
    with transaction.atomic():
        preferences, _ = PlatformPreferences.objects.select_for_update().get_or_create(pk=1)
        yield preferences
        preferences.revision = new_id()
        preferences.save()


def load_platform() -> Platform:
    """A provider that the operator added in the dashboard takes the place of the environment's."""
    preferences = PlatformPreferences.objects.first() or PlatformPreferences()
    accounts = {}
    for account in environment.platform_accounts():
        accounts[account.provider.id] = _with_listing(account, preferences.listings.get(account.base_url, []))
    accounts |= _opened(list(PlatformCredential.objects.order_by("pk")))
    for provider_id, account in accounts.items():
        named = environment.named_models(account)
        models = merge_models(account.models.values(), named, described(preferences, provider_id))
        accounts[provider_id] = replace(account, models=models)
    return Platform(accounts, environment.default_ref() or preferences.default_model, preferences)


def described(preferences: Preferences, provider_id: str) -> list[ModelInfo]:
    return [ModelInfo.model_validate(info) for info in preferences.described.get(provider_id, {}).values()]


@lru_cache(maxsize=256)
def _load(team_id: int, created_by_operator: bool, _revisions: tuple[object, ...]) -> Setup:
    preferences = TeamPreferences.objects.of(team_id).first() or TeamPreferences(team_id=team_id)
    granted = preferences.is_granted(created_by_operator=created_by_operator)
    platform = load_platform()
    own = {
        provider_id: replace(account, models=merge_models(account.models.values(), described(preferences, provider_id)))
        for provider_id, account in _opened(list(TeamCredential.objects.of(team_id).order_by("pk"))).items()
    }
    supplied = {key: _as_supplied(account, preferences) for key, account in platform.accounts.items() if granted}
    return Setup(preferences, granted, own, supplied, platform)


def _as_supplied(account: Account, preferences: TeamPreferences) -> Account:
    """A team may describe the platform's models, but its price only fills a gap: it cannot make them cheaper."""
    said = [
        info.model_copy(update={"price": None}) if info.price and account.priced(info.name) else info
        for info in described(preferences, account.provider.id)
    ]
    return replace(account, models=merge_models(account.models.values(), said))


def _with_listing(account: Account, stored: list[object]) -> Account:
    listed = merge_models(map(ModelInfo.model_validate, stored))
    return replace(account, listed=listed, models=merge_models(account.provider.models, listed.values()))


def _opened(credentials: list[TeamCredential] | list[PlatformCredential]) -> dict[str, Account]:
    return {credential.provider: _open(credential) for credential in credentials}


def _open(credential: Credential) -> Account:
    provider = PROVIDERS[credential.provider]
    try:
        secret, problem = Secret.model_validate_json(credential.unseal()), ""
    except Unreadable:
        secret, problem = Secret(token=""), f"The saved {provider.label} credential cannot be decrypted. Save it again."
    account = Account(
        provider,
        "team" if isinstance(credential, TeamCredential) else "platform",
        credential.base_url,
        secret,
        last_four=credential.last_four,
        problem=problem,
        credential_id=credential.pk,
    )
    account = _with_listing(account, credential.listed)
    if not (provider.sign_in is SignIn.DEVICE and isinstance(credential, TeamCredential)):
        return account
    if credential.signed_out:
        problem = f"The {provider.label} sign-in has ended. An admin must sign in again on the Models tab."
    return replace(
        account,
        base_url=environment.address_of(provider),
        headers=environment.subscription_headers(provider),
        generation=credential.generation,
        problem=environment.subscription_problem(provider) or problem,
    )
