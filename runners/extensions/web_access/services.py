"""A team's choice of search engine."""

import asyncio
import re

from django.db import transaction

from agents.extensions.services import settings_save, settings_stored
from agents.providers.accounts import last_four
from agents.rules.admitting import admit_for_admin
from retinue.core import eventloop
from retinue.core.database import release_connection
from retinue.core.errors import Invalid, Refusal
from runners.extensions.web_access import Engine, Settings, manifest
from runners.extensions.web_access.fetching import web_url
from runners.extensions.web_access.models import BraveKey
from runners.extensions.web_access.searching import search
from teams import audit
from teams.access import Actor, Permission, lock_as

TRIAL_SECONDS = 15


def search_stored(team_id: int) -> Settings:
    return Settings.model_validate(settings_stored(team_id, manifest.name))


@transaction.atomic
def search_save(*, actor: Actor, engine: Engine, address: str = "", key: str = "") -> None:
    """An empty `key` keeps the saved one. Choosing another engine deletes it."""
    lock_as(actor, Permission.CONFIGURE_AGENT)
    values = {"engine": engine, "address": _searxng_base(address) if engine == "searxng" else ""}
    saved = BraveKey.objects.of(actor.team_id).first()
    if engine != "brave":
        if saved:
            saved.delete()
            audit.record(actor=actor, action="search.key_removed", target="Brave")
    elif (key := key.strip()) or not saved:
        if not re.fullmatch(r"[!-~]{1,500}", key):
            raise Invalid("Paste the API key from Brave's dashboard, with nothing else.", attr="key")
        saved = saved or BraveKey(team_id=actor.team_id)
        saved.seal(key)
        saved.last_four = last_four(key)
        saved.save()
        audit.record(actor=actor, action="search.key_saved", target="Brave")
    settings_save(actor=actor, name=manifest.name, values=values)


def search_problem(*, actor: Actor) -> str:
    """Try the saved engine with one search. Empty if that works, or if there is none."""
    admit, settings = admit_for_admin(actor), search_stored(actor.team_id)
    release_connection()
    try:
        if settings.engine:
            eventloop.run(asyncio.wait_for(search(actor.team_id, settings, "weather", admit), TRIAL_SECONDS))
    except Refusal as refusal:
        return refusal.detail
    except TimeoutError:
        return f"No answer came within {TRIAL_SECONDS} seconds."
    return ""


def _searxng_base(typed: str) -> str:
    """The instance's address, also from that of a page of results."""
    try:
        url = web_url(typed)
    except Invalid as invalid:
        raise Invalid(invalid.detail, attr="address") from None
    return str(url.copy_with(query=None)).rstrip("/").removesuffix("/search")
