"""How long a team's data is kept, and deleting all of it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.views import refusals_on, team_view
from teams import deletion, teams
from teams.access import Actor, Permission


class RetentionForm(forms.Form):
    days = forms.TypedChoiceField(
        label="Delete idle sessions",
        required=False,
        choices=[("", "Never"), *((days, f"After {days} days") for days in teams.RETENTION_DAYS)],
        coerce=int,
        empty_value=None,
    )


class DeletionForm(forms.Form):
    slug = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}))


@team_view(Permission.OWN_TEAM)
def team_data(request: HttpRequest, actor: Actor) -> HttpResponse:
    retention = RetentionForm(
        request.POST if "days" in request.POST else None, initial={"days": actor.team.retention_days}
    )
    if retention.is_valid():
        teams.team_retention_set(actor=actor, **retention.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("team-data", actor.team.slug)

    confirmation = DeletionForm(request.POST if "slug" in request.POST else None)
    confirmation.fields["slug"].label = f"Type {actor.team.slug} to confirm"
    if confirmation.is_valid():
        with refusals_on(confirmation):
            deletion.team_delete(actor=actor, **confirmation.cleaned_data)
            messages.success(request, f"{actor.team.name} is deleted.")
            return redirect("home")
    return render(request, "teams/data.html", {"retention": retention, "confirmation": confirmation})
