import pytest
from django.core.exceptions import ValidationError

from agents.extensions.services import settings_save


def test_each_style_reaches_the_prompt_and_a_custom_one_needs_its_text(api, worker, model, actor_as):
    def system(**values):
        settings_save(actor=actor_as("admin"), name="output-style", values=values)
        api.run("Go")
        return model.requests[-1].system

    assert "no preamble" in system()
    assert "explain how" in system(style="explanatory")
    with pytest.raises(ValidationError, match="Describe your own style"):
        system(style="custom", text=" ")
    assert "Svar på dansk." in system(style="custom", text="Svar på dansk.")
