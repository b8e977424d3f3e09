from datetime import timedelta
from typing import Any, cast

from django import forms

from teams.access import Actor
from teams.models import NAME_LENGTH, SLUG_LENGTH, Role, Scope


class TeamNameForm(forms.Form):
    name = forms.CharField(label="Team name", max_length=NAME_LENGTH)


class TeamForm(TeamNameForm):
    slug = forms.CharField(
        label="Slug (optional)",
        max_length=SLUG_LENGTH,
        required=False,
        help_text="Names the team in addresses and in the API, and cannot be changed. By default it follows the name.",
    )


class RoleForm(forms.Form):
    role = forms.ChoiceField()

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = cast(forms.ChoiceField, self.fields["role"])
        field.choices = [(role.value, role.label) for role in Role if actor.covers(role)]


class InvitationForm(RoleForm):
    email = forms.EmailField(widget=forms.EmailInput({"placeholder": "name@example.com", "autocomplete": "off"}))

    field_order = ["email", "role"]


class KeyForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH, widget=forms.TextInput({"placeholder": "What will use it"}))
    lifetime = forms.TypedChoiceField(
        label="Expires",
        required=False,
        choices=[("", "Never"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year")],
        coerce=lambda days: timedelta(days=int(days)),
        empty_value=None,
    )
    scopes = forms.MultipleChoiceField(
        choices=[
            (Scope.SESSIONS.value, "sessions: start, read and steer sessions"),
            (Scope.CONFIG.value, "config: manage skills and custom subagents"),
        ],
        initial=[Scope.SESSIONS.value],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one scope."},
    )


class OperatorForm(forms.Form):
    anyone = forms.BooleanField(
        label="Let anyone with an account create teams",
        required=False,
        help_text="They can then invite more people. Their teams need your grant to use the platform’s models.",
    )
