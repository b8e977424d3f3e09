from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.extensions import registry, services
from agents.extensions.selection import standings
from frontend.extensions.forms import SettingsForm, editable
from frontend.views import editing, refusals_on, team_view
from retinue.core.errors import Conflict, Invalid, NotFound
from runners.worker import capabilities
from teams.access import Actor, Permission


@team_view(Permission.VIEW_AGENT)
def extensions_tab(request: HttpRequest, actor: Actor) -> HttpResponse:
    lacking = capabilities.lacking()
    context: dict[str, Any] = {}
    chosen = seen = set[str]()
    if request.method == "POST":
        seen = set(request.POST.getlist("seen"))
        chosen = {*request.POST.getlist("chosen"), *request.POST.get("also_on", "").split()}
        chosen -= set(request.POST.get("also_off", "").split())
        try:
            services.selection_save(actor=actor, chosen=chosen, seen=seen, lacking=lacking)
        except (Conflict, Invalid, services.DependencyOff) as refusal:
            context["refusal"] = refusal
        else:
            messages.success(request, "Extensions saved. New sessions use them.")
            return redirect("extensions", actor.team.slug)
    found = standings(actor.team_id, lacking)
    current = services.switched_on(found)
    context |= {
        "rows": [(each, bool(editable(each.manifest.settings))) for _, each in sorted(found.items())],
        "broken": registry.broken(),
        "seen": sorted(current),
        # What this admin switched stays switched, on top of what anyone else has saved.
        "ticked": (current | (chosen - seen)) - (seen - chosen),
    }
    return render(request, "extensions/tab.html", context)


@team_view(Permission.VIEW_AGENT)
def extension_settings(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    manifest = services.manifest_get(name)
    if not editable(manifest.settings):
        raise NotFound
    stored = services.settings_stored(actor.team_id, name)
    form = SettingsForm(None, model=manifest.settings, stored=stored)
    saved = [(field.label, field.initial) for field in form]
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
        form = SettingsForm(request.POST, model=manifest.settings, stored=stored)
        if form.is_valid():
            version = request.POST.get("_version", "")
            with refusals_on(form):
                services.settings_save(actor=actor, name=name, version=version, values=form.cleaned_data)
                messages.success(request, f"Settings of {name} saved. New sessions use them.")
                return redirect("extensions", actor.team.slug)
    context = editing(form, services.settings_version(stored)) | {"manifest": manifest, "saved": saved}
    return render(request, "extensions/settings.html", context)
