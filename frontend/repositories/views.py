from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.extensions.services import settings_version
from agents.repositories import connection, services
from frontend.repositories.forms import AddForm, ConnectForm, SettingsForm
from frontend.views import editing, page_of, refusals_on, team_view
from teams.access import Actor, Permission


@team_view(Permission.VIEW_AGENT)
def repository_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method != "POST":
        return _page(request, actor)
    actor.require(Permission.CONFIGURE_AGENT)
    form = AddForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            added = services.repository_add(actor=actor, **form.cleaned_data)
            messages.success(request, f"{added.name} was added. Everything below is optional.")
            return redirect("repository", actor.team.slug, added.pk)
    return _page(request, actor, add_form=form)


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def github_connect(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ConnectForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            connection.github_connect(actor=actor, **form.cleaned_data)
            messages.success(request, "GitHub is connected.")
            return redirect("repositories", actor.team.slug)
    return _page(request, actor, connect_form=form)


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def github_disconnect(request: HttpRequest, actor: Actor) -> HttpResponse:
    connection.github_disconnect(actor=actor)
    messages.success(request, "GitHub was disconnected.")
    return redirect("repositories", actor.team.slug)


def _page(request: HttpRequest, actor: Actor, **forms: Any) -> HttpResponse:
    context = {
        "connection": connection.connection_of(actor.team_id),
        "page": page_of(request, services.repository_list(actor=actor)),
        "add_form": AddForm(),
        "connect_form": ConnectForm(),
    }
    return render(request, "repositories/list.html", context | forms)


@team_view(Permission.VIEW_AGENT)
def repository_settings(request: HttpRequest, actor: Actor, repository_id: str) -> HttpResponse:
    repository = services.repository_get(actor=actor, repository_id=repository_id)
    saved = services.settings_as_text(repository)
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=saved)
    if form.is_valid():
        with refusals_on(form):
            version = request.POST.get("_version", "")
            services.repository_configure(
                actor=actor, repository_id=repository_id, version=version, **form.cleaned_data
            )
            messages.success(request, "Saved. New sessions use these settings.")
            return redirect("repositories", actor.team.slug)
    context = editing(form, settings_version(saved)) | {"repository": repository}
    return render(request, "repositories/settings.html", context)


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def repository_remove(request: HttpRequest, actor: Actor, repository_id: str) -> HttpResponse:
    services.repository_remove(actor=actor, repository_id=repository_id)
    messages.success(request, "The repository was removed from the list.")
    return redirect("repositories", actor.team.slug)
