from collections.abc import Mapping
from typing import Any

from django import forms

from agents.providers.catalog import Tier
from agents.providers.setup import setup_for
from subagents.definition import INHERIT


class SubagentForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}), help_text="What the agent calls it by.")
    # The service judges the value, so one that has left the list since the page was shown gets a real reason.
    model = forms.CharField(
        required=False, widget=forms.Select, help_text="Resolved each time it starts. It thinks at its parent's level."
    )
    description = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        help_text="Tells the agent when to delegate to it. Put what matters most first.",
    )
    instructions = forms.CharField(
        strip=False,
        widget=forms.Textarea({"rows": 14, "class": "mono"}),
        help_text="Added to its system prompt: how to work, and what to report.",
    )

    def __init__(self, data: Mapping[str, Any] | None, *, team_id: int, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)
        groups = {
            "Relative to the parent": [(INHERIT, "Inherit"), *((tier.value, f"Tier: {tier}") for tier in Tier)],
            **{
                account.provider.label: [(f"{provider_id}/{name}", name) for name in account.models]
                for provider_id, account in setup_for(team_id).accounts.items()
                if account.models
            },
        }
        chosen = self["model"].value()
        if chosen and all(chosen != value for options in groups.values() for value, _ in options):
            groups["Not available now"] = [(chosen, chosen)]
        self.fields["model"].widget.choices = list(groups.items())


class PasteForm(forms.Form):
    file = forms.CharField(
        label="Markdown with front matter",
        widget=forms.Textarea(
            {
                "rows": 6,
                "class": "mono",
                "spellcheck": "false",
                "placeholder": "---\nname: scribe\ndescription: Writes docs.\nmodel: low\n---\nYou write…",
            }
        ),
    )
