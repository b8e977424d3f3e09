"""A person's own choice of model for one session."""

from difflib import get_close_matches

from agents.llm.messages import ThinkingLevel
from agents.providers.choice import ModelChoice
from agents.providers.selection import choose, find_model
from agents.providers.setup import Setup, setup_for
from retinue.core.errors import Invalid, Unprocessable


def usable_models(setup: Setup) -> list[str]:
    """Each as "provider/model"."""
    usable = {provider: account for provider, account in setup.accounts.items() if not account.problem}
    refs = [f"{provider}/{name}" for provider, account in usable.items() for name in account.models]
    default = setup.preferences.default_model
    return [default, *refs] if default.partition("/")[0] in usable and default not in refs else refs


def model_pick(*, team_id: int, current: ModelChoice, model: str, thinking: str) -> ModelChoice:
    """What is left blank stays as in `current`."""
    model, thinking = model.strip(), thinking.strip().lower() or current.thinking
    if thinking not in list(ThinkingLevel):
        raise Invalid(f"The thinking levels are {', '.join(ThinkingLevel)}.", attr="thinking")
    if model in ("", current.ref):
        return current.model_copy(update={"thinking": ThinkingLevel(thinking)})
    setup = setup_for(team_id)
    return choose(*find_model(setup, _ref_meant(model, usable_models(setup))), ThinkingLevel(thinking))


def _ref_meant(typed: str, refs: list[str]) -> str:
    """Letter case does not count, and the provider may be left out."""
    if typed in refs:
        return typed
    meant = [ref for ref in refs if ref.lower() == typed.lower()]
    meant = meant or [ref for ref in refs if ref.partition("/")[2].lower() == typed.lower()]
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise Invalid(f"{typed} could be {' or '.join(meant)}. Name one of them.", attr="model")
    nearest = get_close_matches(typed[:200], refs, n=5, cutoff=0)
    problem = f"This team cannot use {typed[:200]}. The nearest that it can: {', '.join(nearest) or 'none'}."
    raise Unprocessable("model_unavailable", problem, attr="model")
