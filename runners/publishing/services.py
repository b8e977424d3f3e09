"""Turns a session's checkpoint into a branch and a pull request. Every step can be repeated."""

from dataclasses import dataclass

from django.db import transaction

from agents.repositories.connection import session_token
from agents.repositories.github_api import GitHubApi, PullRequest
from retinue.core import feed
from retinue.core.errors import Conflict, Invalid, Unprocessable
from retinue.core.git import MIB
from retinue.core.github import Remote
from retinue.core.interrupt import Interrupt
from retinue.core.text import storable
from runners.checkpoints import bundles, changes, limits
from runners.checkpoints.models import Origin
from runners.checkpoints.origins import branch_of, origin_of
from runners.publishing import branch
from runners.publishing.receipt import contained, receipt
from runners.sessions.access import require_steering
from runners.sessions.models import Session
from teams import audit
from teams.access import Actor
from teams.scrubbing import stored_secrets

MAX_TITLE_LENGTH = 256
# GitHub takes 65,536 characters, and the receipt needs its share.
MAX_BODY_LENGTH = 40_000
# Anything shorter is a placeholder, such as the key of a local model.
SHORTEST_SECRET = 12


@dataclass(frozen=True)
class Published:
    branch: str
    pull_request_url: str


class _Agent(Actor):
    @property
    def label(self) -> str:
        return f"The agent of {self.user.email if self.user else 'an API key'}"


def session_publish(*, actor: Actor, session: Session, title: str = "", body: str = "") -> Published:
    require_steering(actor, session)
    return _publish(actor, _root(actor.team_id, session.root_id), title, body, Interrupt())


def publish_as_agent(*, team_id: int, root_id: str, title: str, body: str, interrupt: Interrupt) -> Published:
    """The agent acts for whoever started its session."""
    root = _root(team_id, root_id)
    return _publish(_Agent(team=root.team, user=root.starter), root, title, body, interrupt)


def _root(team_id: int, root_id: str) -> Session:
    return Session.objects.of(team_id).select_related("snapshot", "team").get(pk=root_id)


def _publish(actor: Actor, root: Session, title: str, body: str, interrupt: Interrupt) -> Published:
    title, body = _checked(title, body)
    origin, token = _origin_and_token(root)
    latest = changes.latest_part(root, "bundle")
    if latest is None or not (latest[0].file_count or latest[0].listing.unsaved):
        raise Conflict("no_changes", "Nothing has been changed, so there is nothing to publish.")
    checkpoint, bundle = latest
    if unsaved := checkpoint.listing.unsaved:
        detail = f"{unsaved[0]} is over {limits.FILE_BYTES // MIB} MiB, so it cannot be published. Delete or ignore it."
        raise Unprocessable("too_large", detail)

    subject = title or root.title or "Changes by Retinue"
    description = body or origin.description or (root.result or "")[:MAX_BODY_LENGTH]
    text = f"{contained(description)}\n\n{receipt(root, base=origin.commit, checks=origin.checks)}".lstrip()
    secrets = {secret for secret in stored_secrets(root.team_id) if len(secret) >= SHORTEST_SECRET}
    if any(secret in subject or secret in text for secret in secrets):
        raise branch.secret_found("The title or description")

    name = branch_of(root.pk)
    change = branch.Change(origin.commit, checkpoint.tree, bundles.pack_of(bundle or b""), f"{subject}\n")
    with changes.scratch(root.team_id, interrupt.check) as git:
        remote = Remote(git, root.repository, token)
        branch.load(remote, change)
        branch.refuse_secrets(git, change, secrets)
        commit = branch.push(remote, change, branch=name)
        target = root.ref.removeprefix("refs/heads/")
        if not remote.branch_tip(target):  # a tag, a commit, or a branch that has gone
            target = remote.resolve().ref

    api = GitHubApi(token)
    pull = _current(api.pull_requests(root.repository, branch=name), commit)
    if pull is None:
        pull = api.open_pull_request(root.repository, branch=name, base=target, title=subject, body=text)
    elif pull.state == "open":
        api.edit_pull_request(root.repository, pull.number, body=text, **({"title": title} if title else {}))

    with transaction.atomic():
        Origin.objects.of(root.team_id).filter(pk=root.pk).update(
            pull_request_url=storable(pull.html_url), published_tree=checkpoint.tree, description=description
        )
        audit.record(actor=actor, action="session.published", target=root.pk, details={"url": pull.html_url})
        feed.publish_on_commit(root.topic, {"type": "changed"})
    return Published(name, pull.html_url)


def _checked(title: str, body: str) -> tuple[str, str]:
    title, body = " ".join(storable(title).split()), storable(body).replace("\r\n", "\n").strip()
    if len(title) > MAX_TITLE_LENGTH:
        raise Invalid(f"A title can have {MAX_TITLE_LENGTH} characters.", attr="title")
    if len(body) > MAX_BODY_LENGTH:
        raise Invalid(f"A description can have {MAX_BODY_LENGTH:,} characters.", attr="body")
    return title, body


def _origin_and_token(root: Session) -> tuple[Origin, str]:
    origin = origin_of(root.team_id, root.pk)
    if origin is None or not root.repository:
        raise Conflict("no_repository", "This session did not start from a repository. Download its patch instead.")
    token = session_token(root.team_id, root.repository)
    if token is None:
        detail = f"To publish, an admin connects GitHub and lists {root.repository} under Settings, Repositories."
        raise Conflict("not_connected", detail)
    return origin, token


def _current(pulls: list[PullRequest], commit: str) -> PullRequest | None:
    """The open pull request, or else one that was closed or merged with nothing new since."""
    still_open = (each for each in pulls if each.state == "open")
    return next(still_open, None) or next((each for each in pulls if each.head.sha == commit), None)
