from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from agents.providers.selection import default_model
from frontend.sessions.forms import MessageForm, TaskForm
from frontend.sessions.live import page_context
from frontend.sessions.transcript import step_get, stretch_before
from frontend.views import errors_as_text, list_version, open_ended_page_of, refusals_on, team_view
from retinue.core.errors import Refusal
from runners.sessions import inbox, services, tree
from runners.sessions.access import require_steering, session_get, sessions_visible
from runners.sessions.attachments import read_uploads
from runners.sessions.states import Status
from runners.worker import capabilities
from teams.access import Actor, Permission

FILTERS = {
    "active": (Status.QUEUED, Status.RUNNING),
    "waiting": (Status.WAITING,),
    "completed": (Status.COMPLETED,),
    "failed": (Status.FAILED,),
    "cancelled": (Status.CANCELLED,),
}


@team_view(Permission.USE_SESSIONS)
def session_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    sessions = sessions_visible(actor).filter(parent=None).defer("result", "error").order_by("-created_at", "pk")
    status = request.GET.get("status", "")
    if status in FILTERS:
        sessions = sessions.filter(status__in=FILTERS[status]).order_by("-status", "-created_at", "pk")
    page = open_ended_page_of(request, sessions)
    costs = tree.total_costs(list(page))
    rows = [(each, costs[each.pk]) for each in page]
    version = list_version(page, [(each.pk, each.title, each.status, each.verification, cost) for each, cost in rows])
    context = {
        "page": page,
        "rows": rows,
        "filters": list(FILTERS),
        "status": status if status in FILTERS else "",
        "version": version,
    }
    if shown := request.headers.get("X-Version"):  # the list is polling for changes
        return HttpResponse(status=204) if shown == version else render(request, "sessions/rows.html", context)
    return _compose(request, actor, "sessions/list.html", context)


@team_view(Permission.USE_SESSIONS)
def first_task(request: HttpRequest, actor: Actor) -> HttpResponse:
    return _compose(request, actor, "sessions/first_task.html", {})


def _compose(request: HttpRequest, actor: Actor, template: str, context: dict[str, Any]) -> HttpResponse:
    form = TaskForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            files = read_uploads(request.FILES.getlist("files"))
            session = services.session_create(actor=actor, files=files, **form.cleaned_data)
            return redirect("session-detail", actor.team.slug, session.pk)
    try:
        context["model"] = default_model(actor.team)
    except Refusal as refusal:
        context["no_model"] = refusal.detail
    return render(request, template, context | {"form": form, "no_sandbox": capabilities.lacking().get("sandbox")})


@team_view(Permission.USE_SESSIONS)
@require_safe
def session_detail(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    transcript, earlier = stretch_before(session, session.last_seq + 1)
    context = page_context(actor, session, transcript, inbox.unread_messages(session))
    return render(request, "sessions/detail.html", context | {"earlier": earlier})


@team_view(Permission.USE_SESSIONS)
@require_safe
def session_earlier(request: HttpRequest, actor: Actor, session_id: str, before: int) -> HttpResponse:
    session = session_get(actor, session_id)
    transcript, earlier = stretch_before(session, min(before, session.last_seq + 1))
    for turn in transcript.turns:
        turn.is_past = True
    return render(request, "sessions/turns.html", page_context(actor, session, transcript, []) | {"earlier": earlier})


@team_view(Permission.USE_SESSIONS)
@require_safe
def session_step(request: HttpRequest, actor: Actor, session_id: str, seq: int, index: int) -> HttpResponse:
    session = session_get(actor, session_id)
    step = step_get(session, seq, index)
    return render(request, step.template, {"actor": actor, "session": session, "step": step, "expanded": True})


@team_view(Permission.USE_SESSIONS)
@require_POST
def session_send(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    session = session_get(actor, session_id)
    require_steering(actor, session)
    form = MessageForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            files = read_uploads(request.FILES.getlist("files"))
            choice = {name: form.cleaned_data.pop(name) for name in ("model", "thinking")}
            with transaction.atomic():
                if any(choice.values()):
                    session = services.session_set_model(actor=actor, session=session, **choice)
                services.session_send(actor=actor, session=session, files=files, **form.cleaned_data)
            return HttpResponse(status=204)
    return errors_as_text(form, status=400)


@team_view(Permission.USE_SESSIONS)
@require_POST
def session_cancel(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    services.session_cancel(actor=actor, session=session_get(actor, session_id))
    return HttpResponse(status=204)


@team_view(Permission.USE_SESSIONS)
@require_POST
def session_delete(request: HttpRequest, actor: Actor, session_id: str) -> HttpResponse:
    services.session_delete(actor=actor, session=session_get(actor, session_id))
    messages.success(request, "The session was deleted.")
    return redirect("session-list", actor.team.slug)
