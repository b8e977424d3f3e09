from typing import Any

from django import template

from agents.llm.messages import ThinkingLevel
from agents.providers.choice import ModelChoice
from agents.providers.picking import usable_models
from agents.providers.setup import setup_for
from teams.access import Actor

register = template.Library()


@register.inclusion_tag("sessions/model_choice.html")
def model_choice(actor: Actor, current: ModelChoice | dict[str, str], typed: Any = None) -> dict[str, Any]:
    """The option for how things stand is blank, so that a form left alone changes nothing."""
    choice = ModelChoice.model_validate(current)
    return {
        "models": [(ref, ref == choice.ref) for ref in sorted({choice.ref, *usable_models(setup_for(actor.team_id))})],
        "levels": [(level, level == choice.thinking) for level in ThinkingLevel],
        "typed": typed,
    }
