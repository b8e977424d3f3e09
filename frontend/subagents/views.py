from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from agents.extensions import selection
from agents.providers.choice import ModelChoice
from agents.providers.selection import default_model, model_resolve
from frontend.subagents.forms import PasteForm, SubagentForm
from frontend.views import editing, refusals_on, team_view
from retinue.core.errors import Refusal
from runners.extensions.subagents import manifest
from runners.extensions.subagents.offers import listing
from runners.worker import capabilities
from subagents import catalog
from subagents.built_ins import BUILT_INS
from subagents.definition import FIELDS, INHERIT, MAX_CUSTOM
from subagents.pasting import read_agent_file
from subagents.sets import Offer
from teams.access import Actor, Permission


@dataclass(frozen=True)
class Row:
    key: str
    offer: Offer
    changed: bool = False
    runs_on: str = ""  # what its tier would get today
    problem: str = ""


@team_view(Permission.VIEW_AGENT)
def tab(request: HttpRequest, actor: Actor) -> HttpResponse:
    try:
        parent = default_model(actor.team)
    except Refusal:
        parent = None
    built_ins = [
        _row(actor, parent, key, Offer(each.name, each.description, each.model, each.read_only), each != BUILT_INS[key])
        for key, each in catalog.built_in_list(actor=actor).items()
    ]
    custom = [
        _row(actor, parent, each.pk, Offer(each.name, each.description, each.model, read_only=False))
        for each in catalog.subagent_list(actor=actor).defer("instructions").order_by("created_at")
    ]
    context = {
        "built_ins": built_ins,
        "custom": custom,
        "limit": MAX_CUSTOM,
        "is_shortened": listing(tuple(row.offer for row in built_ins + custom)).is_shortened,
        "is_off": manifest.name not in selection.enabled(actor.team_id, capabilities.lacking()),
    }
    return render(request, "subagents/tab.html", context)


def _row(actor: Actor, parent: ModelChoice | None, key: str, offer: Offer, changed: bool = False) -> Row:
    if parent is None or offer.model == INHERIT:
        return Row(key, offer, changed)
    try:
        choice = model_resolve(team_id=actor.team_id, wanted=offer.model, parent=parent).choice
    except Refusal as refusal:
        return Row(key, offer, changed, problem=refusal.detail)
    return Row(key, offer, changed, runs_on=choice.name if choice.ref != offer.model else "")


@team_view(Permission.EDIT_CATALOG)
def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    paste = PasteForm(request.POST if "file" in request.POST else None)
    form = SubagentForm(None if paste.is_bound else request.POST or None, team_id=actor.team_id)
    pasted = None
    if paste.is_valid():
        with refusals_on(paste):
            pasted = read_agent_file(actor.team_id, paste.cleaned_data["file"])
            form = SubagentForm(None, team_id=actor.team_id, initial=pasted.fields)
    if form.is_valid():
        with refusals_on(form):
            subagent = catalog.subagent_create(actor=actor, **form.cleaned_data)
            return _done(request, actor, f"Added {subagent.name}.")
    return render(request, "subagents/create.html", {"form": form, "paste": paste, "pasted": pasted})


@team_view(Permission.EDIT_CATALOG)
def edit(request: HttpRequest, actor: Actor, subagent_id: str) -> HttpResponse:
    subagent = catalog.subagent_get(actor=actor, subagent_id=subagent_id)
    form = _form_for(request, actor, subagent)
    if form.is_valid():
        with refusals_on(form):
            subagent = catalog.subagent_update(
                actor=actor, subagent_id=subagent_id, fields=form.cleaned_data, version=request.POST.get("_version", "")
            )
            return _done(request, actor, f"Saved {subagent.name}.")
    context = editing(form, catalog.version_of(subagent)) | {"subagent": subagent}
    return render(request, "subagents/custom.html", context)


@team_view(Permission.EDIT_CATALOG)
@require_POST
def delete(request: HttpRequest, actor: Actor, subagent_id: str) -> HttpResponse:
    catalog.subagent_delete(actor=actor, subagent_id=subagent_id)
    return _done(request, actor, "The subagent was deleted.")


@team_view(Permission.CONFIGURE_AGENT)
def built_in(request: HttpRequest, actor: Actor, built_in: str) -> HttpResponse:
    subagent = catalog.built_in_get(actor=actor, key=built_in)
    form = _form_for(request, actor, subagent)
    if form.is_valid():
        with refusals_on(form):
            catalog.built_in_update(
                actor=actor, key=built_in, fields=form.cleaned_data, version=request.POST.get("_version", "")
            )
            return _done(request, actor, f"Saved {form.cleaned_data['name']}.")
    changed = [field for field in FIELDS if getattr(subagent, field) != getattr(BUILT_INS[built_in], field)]
    context = editing(form, catalog.version_of(subagent)) | {"subagent": subagent, "key": built_in, "changed": changed}
    return render(request, "subagents/built_in.html", context)


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def reset(request: HttpRequest, actor: Actor, built_in: str) -> HttpResponse:
    catalog.built_in_reset(actor=actor, key=built_in)
    return _done(request, actor, f"Reset {built_in}.")


def _form_for(request: HttpRequest, actor: Actor, subagent: object) -> SubagentForm:
    initial = {field: getattr(subagent, field) for field in FIELDS}
    return SubagentForm(request.POST or None, team_id=actor.team_id, initial=initial)


def _done(request: HttpRequest, actor: Actor, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("subagents", actor.team.slug)
