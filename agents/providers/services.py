"""Connecting providers and choosing models, for a team or for the platform."""

import logging
import time

from django.db.models import QuerySet

from agents.llm.failures import ModelFailure
from agents.llm.messages import ThinkingLevel
from agents.providers import checking
from agents.providers.accounts import Account, Secret, last_four, merge_models
from agents.providers.catalog import PROVIDERS, Price, Provider, SignIn, Tier
from agents.providers.holders import Holder, PlatformHolder, TeamHolder
from agents.providers.listing import ListingFailed
from agents.providers.logins import refresh
from agents.providers.models import Credential, PlatformCredential, PlatformPreferences, Preferences
from agents.providers.selection import choose, find_model
from agents.providers.setup import changing_platform, load_platform, setup_for
from agents.usage.budgets import BudgetSpent
from agents.usage.metering import metered_call
from retinue.core.errors import Invalid, NotFound, Unprocessable, UpstreamFailure
from teams.access import Actor

logger = logging.getLogger(__name__)

MAX_DESCRIBED = 500
RELIST_SECONDS = 120

_relist_at = 0.0


def provider_named(provider_id: str) -> Provider:
    if provider_id not in PROVIDERS:
        raise NotFound
    return PROVIDERS[provider_id]


def credential_save(*, holder: Holder, provider: Provider, key: str = "", address: str = "", model: str = "") -> str:
    """Save a credential once a model has answered with it, and return that model as "provider/name"."""
    holder.require()
    if provider.sign_in is SignIn.DEVICE:
        raise Invalid(f"{provider.label} takes a sign-in, not a key.")
    key, address = checking.clean_key(key), checking.clean_address(provider, address)
    saved = holder.saved_account(provider.id)
    if not key and saved and saved.secret.token:
        # Otherwise anyone who may edit the address could have the saved key sent to a server of theirs.
        if address != saved.base_url:
            raise Invalid("The address has changed, so enter the key again.", attr="key")
        key = saved.secret.token
    if not key and provider.sign_in is SignIn.KEY:
        raise Invalid("Enter the API key.", attr="key")
    named = [checking.clean_model(provider, model)] if model.strip() else []
    known = saved.models.values() if saved and not provider.lists_models else provider.models
    account = Account(provider, holder.kind, address, Secret(token=key), merge_models(known), last_four=last_four(key))
    account, name = checking.checked(holder, account, named[0].name if named else "")
    with holder.changing() as preferences:
        store_credential(holder, account)
        if name not in account.models:
            preferences.described.setdefault(provider.id, {}).setdefault(name, {"name": name})
    return f"{provider.id}/{name}"


def store_credential(holder: Holder, account: Account) -> None:
    """Call inside `holder.changing()`. The row is always a new one, so a refresh under way cannot overwrite it."""
    holder.credentials().filter(provider=account.provider.id).delete()
    credential = holder.new_credential()
    credential.provider, credential.base_url = account.provider.id, account.base_url
    credential.last_four, credential.listed = account.last_four, _listing(account)
    credential.seal(account.secret.model_dump_json())
    credential.save()
    holder.record("provider.connected", account.provider.label, address=account.base_url)


def credential_remove(*, holder: Holder, provider: Provider) -> None:
    with holder.changing() as preferences:
        if not holder.credentials().filter(provider=provider.id).delete()[0]:
            raise NotFound
        if isinstance(holder, PlatformHolder) and preferences.default_model.startswith(f"{provider.id}/"):
            preferences.default_model = ""
        holder.record("provider.removed", provider.label)


def models_refresh(*, holder: Holder, provider: Provider) -> None:
    holder.require()
    account = holder.accounts().get(provider.id)
    if account is None or account.kind != holder.kind:
        raise NotFound
    if account.problem:
        raise Unprocessable("model_unavailable", account.problem)
    try:
        if isinstance(holder, TeamHolder) and refresh.is_due(account):
            account = refresh.refreshed(holder.actor.team_id, account, None)
        account = checking.relisted(account)
    except (ListingFailed, ModelFailure) as failure:
        raise UpstreamFailure("listing_failed", str(failure)) from None
    with holder.changing() as preferences:
        _store_listing(holder.credentials(), preferences, account)


def relist_platform_if_due() -> None:
    """Housekeeping: follows the platform's endpoints from the worker's first second, as models come, go and load."""
    global _relist_at
    if time.monotonic() >= _relist_at:
        relist_platform()
        _relist_at = time.monotonic() + RELIST_SECONDS


def relist_platform() -> None:
    for account in load_platform().accounts.values():
        _relist_supplied(account)


def default_set(*, actor: Actor, model: str, thinking: ThinkingLevel) -> None:
    holder = TeamHolder(actor)
    holder.require()
    account, name = find_model(setup_for(actor.team_id), model)
    with holder.changing() as preferences:
        preferences.default_model, preferences.thinking = f"{account.provider.id}/{name}", thinking.value
        holder.record("model.chosen", preferences.default_model, thinking=thinking.value)


def platform_default_set(*, holder: PlatformHolder, model: str) -> None:
    """For teams that have not chosen. An empty `model` leaves it to the first provider's medium tier."""
    provider_id, _, name = model.partition("/")
    with holder.changing() as preferences:
        account = holder.accounts().get(provider_id)
        if model and not (account and name in account.models):
            raise Invalid("Choose one of the platform's models.", attr="model")
        preferences.default_model = model
        holder.record("model.chosen", model or "Automatic")


def model_try(*, actor: Actor, model: str) -> None:
    """Send a model that is already connected one small request, as a session would."""
    holder = TeamHolder(actor)
    holder.require()
    account, name = find_model(setup_for(actor.team_id), model)
    try:
        metered_call(
            payer=checking.checker(actor), model=choose(account, name, ThinkingLevel.OFF), request=checking.PROBE
        )
    except (ModelFailure, BudgetSpent) as failure:
        raise Unprocessable("check_failed", str(failure)) from None
    # The request has loaded the model, so Ollama now reports its real window.
    if account.kind == "platform":
        _relist_supplied(account)
    elif account.provider.id == "ollama":
        models_refresh(holder=holder, provider=account.provider)


def model_describe(
    *,
    holder: Holder,
    provider: Provider,
    model: str,
    context_window: int | None = None,
    tier: Tier | None = None,
    price: Price | None = None,
) -> None:
    """Add a model that the catalog lacks, or correct one. What is left out stays as the catalog has it."""
    info = checking.clean_model(provider, model, context_window=context_window, tier=tier, price=price)
    with holder.changing() as preferences:
        models = preferences.described.setdefault(provider.id, {})
        if info.name not in models and len(models) >= MAX_DESCRIBED:
            raise Invalid(f"A provider can have {MAX_DESCRIBED} added models. Remove one first.", attr="model")
        models[info.name] = info.model_dump(mode="json", exclude_none=True)
        holder.record("model.described", f"{provider.id}/{info.name}", **models[info.name])
        if price:
            holder.resume_sessions()


def model_forget(*, holder: Holder, provider: Provider, model: str) -> None:
    with holder.changing() as preferences:
        if preferences.described.get(provider.id, {}).pop(model, None):
            holder.record("model.forgotten", f"{provider.id}/{model}")


def _relist_supplied(before: Account) -> None:
    try:
        account = before if before.problem else checking.relisted(before)
    except ListingFailed as failure:
        logger.info("The models of %s could not be listed: %s", before.provider.label, failure)
        return
    if account.listed != before.listed:
        with changing_platform() as preferences:
            _store_listing(PlatformCredential.objects.all(), preferences, account)


def _store_listing(credentials: QuerySet[Credential], preferences: Preferences, account: Account) -> None:
    if account.credential_id:
        credentials.filter(pk=account.credential_id).update(listed=_listing(account))
    elif isinstance(preferences, PlatformPreferences):
        preferences.listings[account.base_url] = _listing(account)


def _listing(account: Account) -> list[dict[str, object]]:
    return [info.model_dump(mode="json", exclude_none=True) for info in account.listed.values()]
