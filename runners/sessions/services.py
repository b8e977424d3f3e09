"""What people and keys can do to sessions."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial

from django.db import transaction

from agents.providers.choice import ModelChoice
from agents.providers.picking import model_pick
from agents.providers.selection import context_window
from retinue.core import feed, prepared
from retinue.core.errors import Conflict, Invalid
from retinue.core.ids import new_id
from retinue.core.text import storable
from runners.checkpoints.origins import Source, origin_create, read_source
from runners.checkpoints.review import with_comments
from runners.sessions import events, idempotency, inbox, scheduling, snapshot
from runners.sessions.access import require_steering
from runners.sessions.attachments import Upload, attach
from runners.sessions.commands import command_in
from runners.sessions.erasing import delete_trees
from runners.sessions.journal import cancel_tree, reopen_ancestors
from runners.sessions.models import TITLE_LENGTH, Mail, Session
from runners.sessions.states import Mode, Status, WaitingFor
from teams import audit
from teams.access import Actor, Permission, lock_team
from teams.scrubbing import scrubbed

MAX_MESSAGE_LENGTH = 1_000_000
# Generous, so that only a message which cannot possibly fit the model is refused.
CHARACTERS_PER_TOKEN = 4
ALWAYS_FITS = 8000
TASK_FIRST = "That command needs a conversation. Give the agent a task first."


@transaction.atomic
def session_create(
    *,
    actor: Actor,
    prompt: str = "",
    files: Sequence[Upload] = (),
    repository: str = "",
    ref: str = "",
    bundle: bytes | None = None,
    unattended: bool = False,
    private: bool = False,
    model: str = "",
    thinking: str = "",
    idempotency_key: str = "",
) -> Session:
    """The workspace starts from `repository` at `ref`, from a git `bundle` of one commit, or empty."""
    actor.require(Permission.USE_SESSIONS)
    if private and not actor.user:
        raise Invalid("A team key cannot start a private session.", attr="private")
    if (model or thinking) and not actor.user:
        raise Invalid("A team key cannot choose a model or a thinking level.", attr="model" if model else "thinking")
    if files and not _tidy(prompt):
        raise Invalid("Files need a prompt to go with them.", attr="prompt")
    source = read_source(repository=repository, ref=ref, bundle=bundle)
    create = partial(
        _create,
        actor=actor,
        prompt=_tidy(prompt),
        files=files,
        source=source,
        unattended=unattended,
        private=private,
        pick=partial(model_pick, team_id=actor.team_id, model=model, thinking=thinking),
    )
    request = [prompt, unattended, private, repository, ref, source.commit, *(file.fingerprint for file in files)]
    return idempotency.once(actor=actor, key=idempotency_key, request=[*request, model, thinking], act=create)


def _create(
    *,
    actor: Actor,
    prompt: str,
    files: Sequence[Upload],
    source: Source,
    unattended: bool,
    private: bool,
    pick: Callable[..., ModelChoice],
) -> Session:
    frozen = snapshot.freeze(lock_team(actor.team_id))
    model = pick(current=frozen.configuration.model)
    if command_in(prompt, frozen.configuration):
        raise Invalid(TASK_FIRST, attr="prompt")
    session_id = new_id()
    session = Session(
        id=session_id,
        root_id=session_id,
        team_id=actor.team_id,
        snapshot=frozen,
        starter=actor.user,
        started_by=actor.label,
        private=private,
        unattended=unattended,
        repository=source.repository,
        ref=source.ref,
        title=title_of(prompt, actor.team_id),
        model_choice=model.model_dump(mode="json"),
        model=model.ref,
        status=Status.QUEUED if prompt else Status.WAITING,
        waiting_for=None if prompt else WaitingFor.PROMPT,
    )
    _check_length(prompt, session, attr="prompt")
    prepared.insert(session)
    origin_create(session, source)
    if prompt:
        said = events.UserSaid(text=prompt, files=attach(session, files), author=actor.label)
        inbox.post(session, Mail.Kind.STEER, said)
        scheduling.announce(session)
    return session


@transaction.atomic
def session_send(
    *,
    actor: Actor,
    session: Session,
    text: str,
    files: Sequence[Upload] = (),
    mode: Mode = Mode.STEER,
    idempotency_key: str = "",
) -> None:
    require_steering(actor, session)
    message = events.UserSaid(text=_tidy(text), author=actor.label, mode=mode)
    if not message.text:
        raise Invalid("Write a message first.", attr="text")
    _check_length(message.text, session, attr="text")
    if message.text.lstrip().startswith("/") and (command := command_in(message.text, session.snapshot.configuration)):
        if session.waiting_for == WaitingFor.PROMPT:
            raise Invalid(TASK_FIRST, attr="text")
        if session.parent_id:
            raise Invalid("A subagent's session takes no commands.", attr="text")
        if files:
            raise Invalid("A command takes no files.", attr="files")
        message = message.model_copy(update={"command": command})

    def send() -> Session:
        reopen_ancestors(session)
        whole = message.text if message.command else with_comments(actor, session, message.text)
        inbox.send_message(session, message.model_copy(update={"text": whole, "files": attach(session, files)}))
        if not session.title:
            Session.objects.of(session.team_id).filter(pk=session.pk, title="").update(
                title=title_of(message.text, actor.team_id)
            )
        return session

    idempotency.once(
        actor=actor,
        key=idempotency_key,
        request=[session.pk, text, mode, *(file.fingerprint for file in files)],
        act=send,
    )


@transaction.atomic
def session_set_model(*, actor: Actor, session: Session, model: str = "", thinking: str = "") -> Session:
    """Switch between turns. What is left blank stays, and the team's default is untouched."""
    actor.require(Permission.VIEW_AGENT)
    require_steering(actor, session)
    session = inbox.locked(session)
    current = ModelChoice.model_validate(session.model_choice)
    choice = model_pick(team_id=session.team_id, current=current, model=model, thinking=thinking)
    if choice == current:
        return session
    if session.status in (Status.QUEUED, Status.RUNNING):
        raise Conflict("session_at_work", "The agent is at work. Switch the model once it has answered, or stop it.")
    session.model_choice, session.model = choice.model_dump(mode="json"), choice.ref
    session.context_window = context_window(session.team_id, choice)
    session.model_reason = session.model_reason and f"{actor.label} chose it."
    session.save(update_fields=["model_choice", "model", "context_window", "model_reason"])
    feed.publish_on_commit(session.topic, {"type": "changed"})
    return session


def session_cancel(*, actor: Actor, session: Session) -> None:
    require_steering(actor, session)
    cancel_tree(session, author=actor.label)


@transaction.atomic
def session_delete(*, actor: Actor, session: Session) -> None:
    """Delete a root and its children. Their runner notices, stops them and discards the workspace."""
    require_steering(actor, session)
    if session.parent_id:
        raise Invalid("A subagent's session is deleted with the session that started it.")
    session = inbox.locked(session)
    audit.record(actor=actor, action="session.deleted", target=session.pk)
    delete_trees([session.pk])


def _tidy(text: str) -> str:
    # Leading spaces stay: pasted code begins with them.
    return storable(text).replace("\r\n", "\n").lstrip("\n").rstrip()


def title_of(prompt: str, team_id: int) -> str:
    first_line = scrubbed(prompt, team_id=team_id).lstrip()[: 2 * TITLE_LENGTH].partition("\n")[0]
    return "".join(textwrap.wrap(" ".join(first_line.split()), TITLE_LENGTH, max_lines=1, placeholder="…"))


def _check_length(text: str, session: Session, *, attr: str) -> None:
    if len(text) <= ALWAYS_FITS:
        return
    window = context_window(session.team_id, ModelChoice.model_validate(session.model_choice))
    limit = min(MAX_MESSAGE_LENGTH, window * CHARACTERS_PER_TOKEN)
    if len(text) > limit:
        raise Invalid(
            f"This message has {len(text):,} characters, and {session.model} takes at most {limit:,}. Shorten it.",
            attr=attr,
        )
