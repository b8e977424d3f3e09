from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from agents.mcp import connecting, services
from agents.mcp.models import McpServer, SignIn
from agents.rules.services import rules_stored
from frontend.mcp.forms import AddForm, OAuthClientForm, TokenForm
from frontend.views import page_of, refusals_on, team_view
from retinue.core.addresses import public_url
from retinue.core.encryption import Unreadable
from retinue.core.errors import Refusal
from retinue.core.text import storable
from teams.access import Actor, Permission

TOOLS_A_PAGE = 200


@team_view(Permission.VIEW_AGENT)
def server_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AddForm()
    if request.method == "POST":
        actor.require(Permission.CONFIGURE_AGENT)
        form = AddForm(request.POST)
        if form.is_valid():
            with refusals_on(form):
                return _connect(request, actor, services.server_add(actor=actor, **form.cleaned_data))
    return render(request, "mcp/list.html", {"servers": services.server_list(actor=actor), "form": form})


@team_view(Permission.VIEW_AGENT)
def server_page(request: HttpRequest, actor: Actor, server_id: str) -> HttpResponse:
    server = services.server_get(actor=actor, server_id=server_id)
    if request.method != "POST":
        return _page(request, actor, server)
    actor.require(Permission.CONFIGURE_AGENT)
    match request.POST.get("action"):
        case "test":
            return _test(request, actor, server)
        case "sign-in":
            return _connect(request, actor, server)
        case "pause" | "resume" as action:
            services.server_switch(actor=actor, server_id=server_id, enabled=action == "resume")
        case "credentials":
            form = (TokenForm if server.sign_in == SignIn.BEARER else OAuthClientForm)(request.POST)
            if form.is_valid():
                with refusals_on(form):
                    services.credentials_set(actor=actor, server_id=server_id, **form.cleaned_data)
                    return _connect(request, actor, server)
            return _page(request, actor, server, form=form)
    return _back(actor, server_id)


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def tools_allow(request: HttpRequest, actor: Actor, server_id: str) -> HttpResponse:
    server = services.server_get(actor=actor, server_id=server_id)
    every = request.POST.get("every")
    ids = {str(pk): pk for pk in server.tools.values_list("pk", flat=True)}
    shown = list(ids) if every else request.POST.get("shown", "").split()
    ticked = {"allow": shown, "disallow": []}.get(every or "", request.POST.getlist("allowed"))
    among, allowed = ([ids[each] for each in given if each in ids] for given in (shown, ticked))
    services.tools_allow(actor=actor, server_id=server_id, allowed=allowed, among=among)
    messages.success(request, "Saved. This applies to running sessions too.")
    return redirect(f"{reverse('mcp-server', args=[actor.team.slug, server_id])}?{request.GET.urlencode()}")


@team_view(Permission.CONFIGURE_AGENT)
@require_POST
def server_remove(request: HttpRequest, actor: Actor, server_id: str) -> HttpResponse:
    connecting.server_remove(actor=actor, server_id=server_id)
    messages.success(request, "The server was removed, with its tokens.")
    return redirect("mcp-servers", actor.team.slug)


@team_view(Permission.CONFIGURE_AGENT)
@require_GET
def oauth_callback(request: HttpRequest, actor: Actor, server_id: str, issuer_hash: str) -> HttpResponse:
    server = services.server_get(actor=actor, server_id=server_id)
    url = public_url() + request.get_full_path()
    try:
        connecting.sign_in_finish(actor=actor, server_id=server_id, url=url, **_flow(request, actor, server))
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return _back(actor, server_id)
    return _test(request, actor, server)


def _connect(request: HttpRequest, actor: Actor, server: McpServer) -> HttpResponse:
    if server.sign_in != SignIn.OAUTH:
        return _test(request, actor, server)
    try:
        url = connecting.sign_in_start(actor=actor, server_id=server.pk, **_flow(request, actor, server))
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return _back(actor, server.pk)
    # A link, not a redirect: the server chose this address, so the admin should see where it leads.
    return render(request, "mcp/sign_in.html", {"server": server, "url": url, "host": urlsplit(url).hostname})


def _flow(request: HttpRequest, actor: Actor, server: McpServer) -> dict[str, str]:
    callback = reverse("mcp-callback", args=[actor.team.slug, server.pk, "hash"]).removesuffix("hash/")
    return {"redirect_uri": f"{public_url()}{callback}{{issuer_hash}}/", "browser": request.session.session_key or ""}


def _test(request: HttpRequest, actor: Actor, server: McpServer) -> HttpResponse:
    if not connecting.server_test(actor=actor, server_id=server.pk).problem:
        messages.success(request, f"Connected to {server.name}.")
    return _back(actor, server.pk)


def _back(actor: Actor, server_id: str) -> HttpResponse:
    return redirect("mcp-server", actor.team.slug, server_id)


def _page(request: HttpRequest, actor: Actor, server: McpServer, **extra: Any) -> HttpResponse:
    query = storable(request.GET.get("q", "")).strip()[:200]
    tools = server.tools.filter(Q(name__icontains=query) | Q(description__icontains=query)).defer("schema")
    context = {
        "server": server,
        "query": query,
        "page": page_of(request, tools.order_by("name"), TOOLS_A_PAGE),
        "host_is_allowed": rules_stored(actor.team_id).allows(server.host),
    }
    if actor.can(Permission.CONFIGURE_AGENT):
        with suppress(Unreadable):  # the page must still offer to remove it
            access = server.access
            forms = {SignIn.BEARER: TokenForm(), SignIn.OAUTH: OAuthClientForm(initial={"client_id": access.client_id})}
            context |= {"url": access.url.partition("?")[0], "form": forms.get(SignIn(server.sign_in))}
    return render(request, "mcp/server.html", context | extra)
