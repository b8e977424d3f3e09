"""What the operator's environment says about models."""

from django.conf import settings

from agents.providers.accounts import Account, Secret, api_url, last_four, listed_name
from agents.providers.catalog import PROVIDERS, ModelInfo, Provider, SignIn

_VARIABLES = (
    "RETINUE_MODEL",
    "RETINUE_MODEL_CONTEXT",
    "RETINUE_SUBSCRIPTIONS",
    "RETINUE_COPILOT_CLIENT_ID",
    "RETINUE_COPILOT_INTEGRATION_ID",
    "GOOGLE_API_KEY",
    *(name for provider in PROVIDERS.values() for name in (provider.key_variable, provider.url_variable) if name),
)


def variable(name: str) -> str:
    value: str = settings.RETINUE_ENVIRONMENT.get(name, "")
    return value.strip()


def fingerprint() -> int:
    return hash(tuple(map(settings.RETINUE_ENVIRONMENT.get, _VARIABLES)))


def address_of(provider: Provider) -> str:
    return api_url(provider, variable(provider.url_variable))


def platform_accounts() -> list[Account]:
    accounts = []
    for provider in PROVIDERS.values():
        key = variable(provider.key_variable) or (variable("GOOGLE_API_KEY") if provider.id == "google" else "")
        if (address := address_of(provider)) and (key or provider.sign_in is SignIn.OPTIONAL_KEY):
            accounts.append(Account(provider, "platform", address, Secret(token=key), last_four=last_four(key)))
    return accounts


def default_ref() -> str:
    provider_id, slash, name = variable("RETINUE_MODEL").partition("/")
    return provider_id.lower() + slash + name


def named_models(account: Account) -> list[ModelInfo]:
    """RETINUE_MODEL's model, which need be in no list."""
    provider_id, _, name = default_ref().partition("/")
    if not name or provider_id != account.provider.id:
        return []
    known = account.info(listed_name(name, account.models))
    return [known.model_copy(update={"name": name, "context_window": _window() or known.context_window})]


def subscription_problem(provider: Provider) -> str:
    """Why teams cannot sign in to this subscription here, if they cannot."""
    allowed = variable("RETINUE_SUBSCRIPTIONS").lower().replace(",", " ").split()
    if allowed and provider.id not in allowed:
        return f"The operator has switched {provider.label} sign-in off."
    if provider.id == "github-copilot" and not variable("RETINUE_COPILOT_CLIENT_ID"):
        return "The operator must first register a GitHub OAuth app and set RETINUE_COPILOT_CLIENT_ID."
    return ""


def subscription_headers(provider: Provider) -> dict[str, str]:
    integration = variable("RETINUE_COPILOT_INTEGRATION_ID")
    return {"Copilot-Integration-Id": integration} if integration and provider.id == "github-copilot" else {}


def find_problem() -> str | None:
    """A mistake in the model variables, for a process to name when it starts."""
    provider_id, _, name = default_ref().partition("/")
    if default_ref() and not (len(name.split()) == 1 and provider_id in PROVIDERS):
        return f"RETINUE_MODEL must be provider/model, where the provider is one of {', '.join(PROVIDERS)}."
    if provider_id == "openrouter" and "/" not in name:
        return "RETINUE_MODEL must name the model's maker too, as in openrouter/anthropic/claude-sonnet-5.6."
    if variable("RETINUE_MODEL_CONTEXT") and not _window():
        return "RETINUE_MODEL_CONTEXT must be a number of tokens, such as 32000."
    for account in platform_accounts():
        if not account.base_url.lower().startswith(("http://", "https://")):
            return f"{account.provider.url_variable} must begin with http:// or https://."
    return None


def _window() -> int | None:
    digits = variable("RETINUE_MODEL_CONTEXT").replace("_", "").replace(",", "")
    return int(digits) if digits.isdecimal() else None
