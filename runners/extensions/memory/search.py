"""Finds notes. Each process keeps an index of the busiest teams' notes, and brings it up to date before a search."""

import threading
from collections.abc import Sequence
from functools import lru_cache

from retinue.core.database import release_connection
from runners.extensions.memory.models import Note, Notebook, audience

INDEXES_KEPT = 64
MAX_QUERY_LENGTH = 8000


def best_notes(*, team_id: int, audiences: Sequence[str], query: str, limit: int) -> list[Note]:
    notebook = Notebook.objects.of(team_id).first()
    if notebook is None or not limit:
        return []
    index = _index_of(notebook.pk)
    index.catch_up(notebook)
    ids = index.ranker.best(query[:MAX_QUERY_LENGTH], groups=audiences, limit=limit)
    # Unscoped by key alone, or SQLite would walk the team's index. Only the team's own index gave these keys.
    found = Note.unscoped.in_bulk(ids)
    return [found[each] for each in ids if each in found and found[each].team_id == team_id]


class _Index:
    def __init__(self) -> None:
        from retinue.core.ranking import Ranker

        self.ranker = Ranker()
        self._ids: set[str] = set()
        self._revision = 0
        self._lock = threading.Lock()

    def catch_up(self, notebook: Notebook) -> None:
        if notebook.revision <= self._revision:
            return
        release_connection()  # another thread may be building the index
        with self._lock:
            if notebook.revision <= self._revision:
                return
            notes = Note.objects.of(notebook.team_id)
            # Notes that are newer than the notebook as it was read wait for the next search.
            written = notes.filter(revision__gt=self._revision, revision__lte=notebook.revision)
            rows = written.values_list("pk", "repository", "owner_id", "text")
            put = [(pk, audience(repository, owner_id), text) for pk, repository, owner_id, text in rows]
            changed = {pk for pk, _, _ in put}
            is_complete = notes.count() == len(self._ids) + len(changed - self._ids)
            gone = set() if is_complete else self._ids - set(notes.values_list("pk", flat=True))
            release_connection()
            self.ranker.change(put=put, drop=gone | (changed & self._ids))
            self._ids -= gone
            self._ids |= changed
            self._revision = notebook.revision


@lru_cache(INDEXES_KEPT)
def _index_of(notebook_id: str) -> _Index:
    return _Index()
