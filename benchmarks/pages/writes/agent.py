"""What the agent may use: models, extensions, repositories, MCP servers and notes."""

from itertools import cycle

from agents.extensions.selection import standings
from agents.extensions.services import settings_stored, settings_version, switched_on
from agents.mcp.connecting import server_remove, server_test
from agents.mcp.services import server_add, server_list
from agents.providers import services as providers
from agents.providers.holders import PlatformHolder, TeamHolder
from agents.providers.logins.attempts import login_start
from agents.repositories.connection import github_connect
from agents.repositories.models import Repository
from agents.repositories.services import settings_as_text
from benchmarks.pages.growing import SPARE
from benchmarks.pages.visiting import Request
from benchmarks.pages.writes.making import number, sending, unique
from runners.extensions.memory.store import note_add
from runners.extensions.web_access.services import search_save
from runners.worker import capabilities
from tests.fixtures.repositories import SHOP, TOKEN

MODEL = "openai-compatible/scripted"
# It lists its own models, so that a refresh has something to ask.
PROVIDER = providers.provider_named("openrouter")
AT_PROVIDER = {"provider_slug": PROVIDER.id}
DESCRIBED = "acme/described"


def provider_writes(prefix, holder_of):
    """A team and the operator have the same forms. Returns those that call the provider, and the others."""

    def connect(visitor):
        return Request({"key": "made-up-key", "address": visitor.outside.model.url, "model": DESCRIBED}, at=AT_PROVIDER)

    def connected(visitor):
        providers.credential_save(holder=holder_of(visitor.owner), provider=PROVIDER, **connect(visitor).fields)
        return Request(at=AT_PROVIDER)

    def describe(_):
        return Request({"model": DESCRIBED, "input": 1, "output": number() % 1000}, at=AT_PROVIDER)

    def forget(visitor):
        providers.model_describe(holder=holder_of(visitor.owner), provider=PROVIDER, model=DESCRIBED)
        return Request({"model": DESCRIBED}, at=AT_PROVIDER)

    name = f"POST {prefix}model-provider"
    return (
        {name: connect, f"{name}-refresh": connected},
        {f"{name}-describe": describe, f"{name}-forget": forget, f"{name}-remove": connected},
    )


def cancel_login(visitor):
    return Request(at={"login_id": login_start(actor=visitor.owner, provider=providers.provider_named("chatgpt")).pk})


def switch_extension(visitor):
    """One that does nothing unless a model calls it."""
    seen = switched_on(standings(visitor.owner.team_id, capabilities.lacking()))
    return Request({"seen": [*seen], "chosen": [*seen ^ {"ask-user"}]})


def set_extension(visitor):
    version = settings_version(settings_stored(visitor.owner.team_id, "ask-user"))
    return Request({"minutes": number(), "_version": version})


def set_search(visitor):
    search_save(actor=visitor.owner, engine="")
    return Request({"engine": "searxng", "address": visitor.outside.search_url})


def add_repository(visitor):
    github_connect(actor=visitor.owner, token=TOKEN)
    Repository.objects.of(visitor.owner.team_id).filter(name=SHOP).delete()
    return Request({"repository": SHOP})


def configure_repository(visitor):
    repository = Repository.objects.of(visitor.owner.team_id).get(name=SHOP)
    version = settings_version(settings_as_text(repository))
    return Request({"variables": f"NUMBER={number()}", "_version": version}, at={"repository_id": repository.pk})


def remove_repository(visitor):
    return Request(at={"repository_id": Repository.unscoped.create(team=visitor.owner.team, name="acme/spare").pk})


def disconnect_github(visitor):
    github_connect(actor=visitor.owner, token=TOKEN)
    return Request()


def add_server(visitor):
    for spare in server_list(actor=visitor.owner).filter(name=SPARE):
        server_remove(actor=visitor.owner, server_id=spare.pk)
    return Request({"name": SPARE, "url": visitor.outside.mcp.url, "sign_in": "none", "list_host": True})


def about_a_server(*, tested=False, **fields):
    def write(visitor):
        server = server_add(actor=visitor.owner, **add_server(visitor).fields)
        if tested:
            server_test(actor=visitor.owner, server_id=server.pk)
        return Request(fields, at={"server_id": server.pk})

    return write


def about_a_note(visitor):
    note = note_add(team_id=visitor.owner.team_id, repository="", owner_id=None, text=unique("Note"), session_id="gone")
    return Request({"text": unique("Edited"), "seen": note.digest}, at={"note_id": note.pk})


_team_outside, _team = provider_writes("", TeamHolder)
_platform_outside, _platform = provider_writes("platform-", lambda owner: PlatformHolder(owner.user))

WRITES = {
    **_team,
    **_platform,
    "POST models": sending(model=MODEL, thinking=cycle(("low", "off")).__next__),
    "POST model-login": cancel_login,
    "POST platform-models": sending(model=cycle((MODEL, "")).__next__),
    "POST platform-grant": sending(granted="on", tokens=cycle((10**12, "")).__next__),
    "POST extensions": switch_extension,
    "POST extension-settings": set_extension,
    "POST repository": configure_repository,
    "POST repository-remove": remove_repository,
    "POST github-disconnect": disconnect_github,
    "POST mcp-server, pause": about_a_server(action="pause"),
    "POST mcp-tools": about_a_server(tested=True, every="allow"),
    "POST mcp-remove": about_a_server(),
    "POST memory": sending(notes_at_start=cycle((1, 2)).__next__),
    **dict.fromkeys(("POST note", "POST note-delete"), about_a_note),
}
OUTSIDE = {
    **_team_outside,
    **_platform_outside,
    "POST first-model": sending(model=MODEL),
    "POST model-login-start": lambda _: Request(at={"provider_slug": "chatgpt"}),
    "POST web-search": set_search,
    "POST github-connect": sending(token=TOKEN),
    "POST repositories": add_repository,
    "POST mcp-servers": add_server,
    "POST mcp-server, test": about_a_server(action="test"),
}
