from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from frontend.teams.forms import KeyForm
from frontend.views import page_of, refusals_on, team_view
from retinue.core.addresses import public_url
from teams import keys
from teams.access import Actor, Permission


@team_view(Permission.MANAGE_TEAM)
def key_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, secret = KeyForm(request.POST or None), None
    if form.is_valid():
        with refusals_on(form):
            # Shown in this reply, so that it is never stored to await a redirect.
            _, secret = keys.key_create(actor=actor, **form.cleaned_data)
    context = {
        "form": KeyForm() if secret else form,
        "secret": secret,
        "exports": f"export RETINUE_URL={public_url()} RETINUE_TEAM={actor.team.slug} RETINUE_API_KEY={secret}",
        "page": page_of(request, keys.key_list(actor=actor)),
        "left_behind": keys.keys_left_behind(actor=actor),
        "public_url": public_url(),
    }
    return render(request, "teams/keys.html", context)


@team_view(Permission.MANAGE_TEAM)
@require_POST
def key_revoke(request: HttpRequest, actor: Actor, key_id: str) -> HttpResponse:
    key = keys.key_revoke(actor=actor, key_id=key_id)
    messages.success(request, f"The key “{key.name}” no longer works.")
    return redirect("keys", actor.team.slug)
