"""Tries a credential with a real request before it is saved."""

from dataclasses import replace
from urllib.parse import urlsplit

import httpx2

from agents.llm.client import complete
from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.messages import Request, ToolSpec, UserMessage
from agents.providers.accounts import Account, api_url, listed_name, merge_models
from agents.providers.catalog import ModelInfo, Provider, Tier
from agents.providers.holders import Holder, TeamHolder
from agents.providers.listing import ListingFailed, list_models
from agents.providers.models import URL_LENGTH
from agents.providers.selection import nearest_model
from agents.usage.metering import Payer, record_call
from retinue.core.database import release_connection
from retinue.core.errors import Invalid, Unprocessable
from teams.access import Actor

MAX_KEY_LENGTH = 8_000
# With a tool in it, so that a model which cannot call tools is found out now.
PROBE = Request(
    system="",
    messages=(UserMessage(text="This is a connection check. Reply with OK."),),
    tools=(ToolSpec(name="ping", description="Not needed here.", parameters={"type": "object", "properties": {}}),),
    max_output_tokens=64,
)


def clean_key(key: str) -> str:
    """Trim what copying brings along, such as line ends and zero-width spaces."""
    key = key.strip().strip("\u200b\ufeff").strip()
    if len(key) > MAX_KEY_LENGTH or not all("!" <= character <= "~" for character in key):
        raise Invalid("A key is one word of plain letters, digits and signs. Copy it again, by itself.", attr="key")
    return key


def clean_address(provider: Provider, address: str) -> str:
    # Before it is parsed, which takes minutes over a long run of slashes.
    if len(address) > URL_LENGTH:
        raise Invalid(f"An address can have {URL_LENGTH} characters.", attr="address")
    try:
        address = api_url(provider, address)
        parts, url = urlsplit(address), httpx2.URL(address)
        valid = url.scheme in ("http", "https") and bool(url.host) and parts.port != 0 and " " not in address
    except ValueError, httpx2.InvalidURL:
        valid = False
    if not valid or len(address) > URL_LENGTH:
        raise Invalid("Enter an address that begins with https:// or http://.", attr="address")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise Invalid("Leave the user name and everything from ? on out. A key goes in its own field.", attr="address")
    return str(url)


def checked(holder: Holder, account: Account, name: str = "") -> tuple[Account, str]:
    """Return the account with its models listed, and the model that answered: `name`, or the likely default."""
    try:
        account = relisted(account)
    except ListingFailed as failure:
        # Not every compatible endpoint lists its models, and with a name the request below is the judge.
        if not name:
            raise Unprocessable("check_failed", str(failure)) from None
    if not (name or account.models):
        raise Invalid(_no_model(account.provider), attr="model")
    name = listed_name(name, account.models) if name else nearest_model(account, Tier.MEDIUM)
    release_connection()
    try:
        reply = complete(account.endpoint(name), PROBE)
    except ModelFailure as failure:
        attr = "key" if failure.kind is FailureKind.DEAD_KEY else None
        raise Unprocessable("check_failed", str(failure), attr=attr) from None
    if isinstance(holder, TeamHolder):
        record_call(payer=checker(holder.actor), account=account, name=name, request=PROBE, reply=reply)
    if account.provider.id == "ollama":
        # The request has loaded the model, so Ollama now reports its real window.
        try:
            account = relisted(account)
        except ListingFailed as failure:
            raise Unprocessable("check_failed", str(failure)) from None
    return account, name


def checker(actor: Actor) -> Payer:
    return Payer(actor.team_id, "", "", actor.user.pk if actor.user else None, "", "check")


def relisted(account: Account) -> Account:
    if not account.provider.lists_models:
        return account
    listed = merge_models(list_models(account))
    return replace(account, listed=listed, models=listed)


def clean_model(provider: Provider, name: str, **facts: object) -> ModelInfo:
    if provider.id == "openrouter" and "/" not in name:
        raise Invalid("OpenRouter's ids begin with the model's maker, as in anthropic/claude-sonnet-5.6.", attr="model")
    try:
        return ModelInfo.model_validate({"name": name.strip(), **facts})
    except ValueError:
        raise Invalid("Enter the model's id as its provider writes it, without spaces.", attr="model") from None


def _no_model(provider: Provider) -> str:
    if provider.id == "ollama":
        return "This Ollama has no model that can call tools. Fetch one with `ollama pull`, then try again."
    return "Name a deployment to use." if provider.id == "azure-openai" else "The endpoint lists no model. Name one."
