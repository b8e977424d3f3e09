from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.rules import services
from agents.rules.models import Approvals, Network
from frontend.rules.forms import ApprovalsForm, HostsForm, NetworkForm, RemovalForm
from frontend.views import refusals_on, team_view
from teams.access import Actor, Permission

NETWORK_HELP = {
    Network.ASK: "Listed hosts work at once. Any other becomes a request that the session’s starter can allow.",
    Network.LISTED: "Any other host is refused, and nobody is asked.",
    Network.PUBLIC: "The agent can send whatever it reads, your code included, anywhere on the internet.",
}
APPROVALS_HELP = {
    Approvals.NONE: "The agent works freely inside its sandbox.",
    Approvals.RISKY: "Deleting folders, discarding git work, publishing, uploading, and what cannot be parsed.",
    Approvals.CHANGES: "Every command, and every write or edit of a file. Reading and searching never wait.",
}
# By the `action` that each of the page's forms sends.
ACTIONS: dict[str, tuple[type[forms.Form], Callable[..., None]]] = {
    "network": (NetworkForm, services.network_set),
    "add": (HostsForm, services.hosts_add),
    "remove": (RemovalForm, services.host_remove),
    "approvals": (ApprovalsForm, services.approvals_set),
}


@team_view(Permission.VIEW_AGENT)
def rules(request: HttpRequest, actor: Actor) -> HttpResponse:
    stored = services.rules_stored(actor.team_id)
    initial = {name: getattr(stored, name) for name in ("network", "approvals", "patience_minutes")}
    shown = {name: form_class(initial=initial) for name, (form_class, _) in ACTIONS.items()}
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
    if (action := request.POST.get("action", "")) in ACTIONS:
        form_class, change = ACTIONS[action]
        shown[action] = form = form_class(request.POST)
        if form.is_valid():
            with refusals_on(form):
                change(actor=actor, **form.cleaned_data)
                messages.success(request, "Saved. It applies at once, to running sessions too.")
                return redirect("rules", actor.team.slug)
    context = {"rules": stored, "forms": shown, "networks": NETWORK_HELP.items(), "approvals": APPROVALS_HELP.items()}
    return render(request, "rules/page.html", context)
