from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.teams.forms import OperatorForm
from frontend.views import operator_view, page_of
from teams import teams
from teams.models import User


@operator_view
def operator(request: HttpRequest, user: User) -> HttpResponse:
    form = OperatorForm(request.POST or None, initial={"anyone": teams.anyone_creates_teams})
    if form.is_valid():
        teams.team_creation_set(user=user, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("operator")
    page = page_of(request, teams.team_list_all(user=user))
    return render(request, "teams/operator.html", {"form": form, "page": page})
