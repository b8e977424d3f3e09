"""What people and team keys may do with notes. A key is no person, so it never reads a personal one."""

from django.db import transaction
from django.db.models import Q, QuerySet

from retinue.core.errors import Conflict, NotFound
from retinue.core.text import storable
from runners.extensions.memory import store
from runners.extensions.memory.models import Note, Scope, audience
from runners.extensions.memory.search import best_notes
from teams import audit
from teams.access import Actor, Permission

_IN_SCOPE: dict[str, Q] = {
    Scope.TEAM: Q(owner=None, repository=""),
    Scope.REPOSITORY: ~Q(repository=""),
    Scope.PERSONAL: Q(owner__isnull=False),
}


def note_list(*, actor: Actor, scope: str = "") -> QuerySet[Note]:
    actor.require(Permission.USE_SESSIONS)
    notes = Note.objects.of(actor.team_id).filter(Q(owner=None) | Q(owner=actor.user))
    return notes.filter(_IN_SCOPE.get(scope, Q())).order_by("-revision")


def note_search(*, actor: Actor, query: str, scope: str = "", limit: int) -> list[Note]:
    notes = note_list(actor=actor, scope=scope)
    audiences = [audience(*row) for row in notes.order_by().values_list("repository", "owner_id").distinct()]
    return best_notes(team_id=actor.team_id, audiences=audiences, query=storable(query), limit=limit)


def note_get(*, actor: Actor, note_id: str) -> Note:
    if note := note_list(actor=actor).filter(pk=note_id).first():
        return note
    raise NotFound


@transaction.atomic
def note_edit(*, actor: Actor, note_id: str, text: str, seen: str) -> None:
    """`seen` is the note's digest when the person looked. An edit also erases the texts that the note replaced."""
    actor.require(Permission.VIEW_AGENT)
    revision = store.next_revision(actor.team_id)
    note = note_get(actor=actor, note_id=note_id)
    if note.digest != seen:
        raise Conflict(
            "changed", f"Nothing was saved, because the note now reads: “{note.text}” Save again to replace it."
        )
    note.edited_by, note.replaced = actor.label, []
    store.write(note, text=store.clean_text(text, team_id=actor.team_id), revision=revision)
    _audit(actor, "note.edited", note)


@transaction.atomic
def note_delete(*, actor: Actor, note_id: str) -> None:
    actor.require(Permission.VIEW_AGENT)
    note = note_get(actor=actor, note_id=note_id)
    store.next_revision(actor.team_id)
    _audit(actor, "note.deleted", note)
    note.delete()


def _audit(actor: Actor, action: str, note: Note) -> None:
    """Admins read the log, so it says nothing of personal notes."""
    if note.scope != Scope.PERSONAL:
        audit.record(actor=actor, action=action, target=note.pk)
