"""Every note is written here, whoever wrote it."""

import unicodedata
from collections.abc import Sequence
from hashlib import sha256

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from retinue.core.errors import Conflict, Invalid
from retinue.core.text import storable
from runners.extensions.memory.models import Note, Notebook
from teams.scrubbing import scrubbed

MAX_LENGTH = 1000
MAX_NOTES = 50_000
MAX_CITED = 10
MAX_REPLACED = 20


def clean_text(text: str, *, team_id: int) -> str:
    """One line, without private parts or stored secrets."""
    text = " ".join(unicodedata.normalize("NFC", scrubbed(storable(text), team_id=team_id)).split())
    if not text:
        raise Invalid("A note needs text that is not private.", attr="text")
    if len(text) > MAX_LENGTH:
        raise Invalid(f"A note has at most {MAX_LENGTH:,} characters, and this has {len(text):,}.", attr="text")
    return text


def next_revision(team_id: int) -> int:
    """Call inside a transaction. It holds other writers of the team's notes back until that ends."""
    notebooks = Notebook.objects.of(team_id)
    if not notebooks.update(revision=F("revision") + 1):
        notebooks.bulk_create([Notebook(team_id=team_id)], ignore_conflicts=True)
        notebooks.update(revision=F("revision") + 1)
    return notebooks.get().revision


def write(note: Note, *, text: str, revision: int) -> None:
    note.text, note.digest, note.revision, note.updated_at = text, digest_of(text), revision, timezone.now()
    note.save()


def digest_of(text: str) -> str:
    return sha256(text.casefold().rstrip(".").encode()).hexdigest()


@transaction.atomic
def note_add(
    *, team_id: int, repository: str, owner_id: int | None, text: str, session_id: str, replaces: Sequence[Note] = ()
) -> Note:
    """Store a clean text, once. Of `replaces`, a note stays if it is for others or has changed since it was read."""
    revision = next_revision(team_id)
    notes = Note.objects.of(team_id)
    alike = notes.filter(repository=repository, owner_id=owner_id)
    note = alike.filter(digest=digest_of(text)).first()
    read_at = {each.pk: each.revision for each in replaces}
    stale = [
        each
        for each in alike.filter(pk__in=read_at, edited_by="")
        if each.revision == read_at[each.pk] and each != note
    ]
    if note is None and not stale and notes.count() >= MAX_NOTES:
        raise Conflict("note_limit", f"This team has {MAX_NOTES:,} notes. People can delete some under Memory.")
    note = note or Note(team_id=team_id, repository=repository, owner_id=owner_id, text=text)
    cited = [session_id, *(each for source in (note, *stale) for each in source.session_ids)]
    note.session_ids = list(dict.fromkeys(cited))[:MAX_CITED]
    earlier = [*(each.text for each in stale), *(text for each in (note, *stale) for text in each.replaced)]
    note.replaced = earlier[:MAX_REPLACED]
    write(note, text=note.text, revision=revision)
    notes.filter(pk__in=[each.pk for each in stale]).delete()
    return note
