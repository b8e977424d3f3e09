"""Makers of the objects that URLs name, each in the team of `owner` and called after its URL argument."""

from django.utils import timezone

from agents.llm.messages import AssistantMessage, Stop, ToolCall, Usage
from agents.mcp.services import server_add
from agents.models import DeviceLogin, PlatformCredential, TeamCredential
from agents.providers.accounts import Secret
from agents.providers.setup import changing_platform
from agents.repositories.models import Repository
from runners.extensions.memory.store import note_add
from runners.sessions.attachments import Upload, attach
from runners.sessions.events import AssistantSaid
from runners.sessions.journal import Journal, Rest
from runners.sessions.models import Session
from runners.sessions.services import session_create
from runners.sessions.states import Status
from subagents.catalog import subagent_create
from teams.access import Actor
from teams.invitations import invitation_create
from teams.keys import key_create
from teams.personal_tokens import token_create
from tests.fixtures.skills import stored_scan, stored_skill
from tests.fixtures.teams import create_person

# In the text of every object, so that a leak shows in any reply.
PRIVATE_WORD = "confidential"


def team_slug(owner):
    return owner.team.slug


def membership_id(owner):
    return create_person(PRIVATE_WORD, team=owner.team, role="member").memberships.get().pk


def token(owner):
    return invitation_create(actor=owner, email="invited@example.com", role="member").rpartition("/")[2]


def link_id(owner):
    token(owner)
    return owner.team.links.get().pk


def key_id(owner):
    return key_create(actor=owner, name=PRIVATE_WORD, scopes=["sessions"])[0].pk


def token_id(owner):
    return token_create(actor=owner, name=PRIVATE_WORD)[0].pk


def session_id(owner):
    journal = Journal(session_create(actor=owner, prompt=PRIVATE_WORD))
    journal.take_mail()
    message = AssistantMessage(model="a/b", parts=(ToolCall(id="call", name="bash", arguments="{}"),))
    journal.add(AssistantSaid(message=message, stop=Stop.DONE, usage=Usage(), cost=None))
    journal.release(Rest(Status.FAILED, error=PRIVATE_WORD))
    return journal.session.pk


def key_session_id(owner):
    key, _ = key_create(actor=owner, name="starter", scopes=["sessions"])
    return session_id(Actor(team=owner.team, key=key))


def file_id(owner):
    """In the session that was made last."""
    session = Session.objects.of(owner.team_id).latest("created_at")
    return attach(session, [Upload(PRIVATE_WORD, PRIVATE_WORD.encode())])[0].id


def provider_slug(owner):
    for credential in (TeamCredential(team=owner.team), PlatformCredential()):
        credential.provider = "openai"
        credential.seal(Secret(token=PRIVATE_WORD).model_dump_json())
        credential.save()
    with changing_platform():
        return "openai"


def unregistered_subscription(owner):
    """No OAuth app is registered for it, so starting its login contacts nobody."""
    return "github-copilot"


def login_id(owner):
    login = DeviceLogin(team=owner.team, user=owner.user, provider="chatgpt", user_code=PRIVATE_WORD, interval=5)
    login.poll_at = login.expires_at = timezone.now()
    login.save()
    return login.pk


def subagent_id(owner):
    return subagent_create(actor=owner, name=PRIVATE_WORD, description=PRIVATE_WORD, instructions=PRIVATE_WORD).pk


def built_in(owner):
    return "explore"


def repository_id(owner):
    return Repository.unscoped.create(team=owner.team, name=f"acme/{PRIVATE_WORD}").pk


def seq(owner):
    return 2


def before(owner):
    return 3


def index(owner):
    return 0


def skill_id(owner):
    return stored_skill(owner.team, PRIVATE_WORD).pk


def scan_id(owner):
    return stored_scan(owner.team, PRIVATE_WORD).pk


def server_id(owner):
    """Adding one contacts nobody."""
    return server_add(actor=owner, name=PRIVATE_WORD, url="https://mcp.invalid/mcp", sign_in="none").pk


def issuer_hash(owner):
    return "0" * 32


def note_id(owner):
    return note_add(team_id=owner.team_id, repository="", owner_id=None, text=PRIVATE_WORD, session_id="gone").pk


def extension_name(owner):
    return "ask-user"
