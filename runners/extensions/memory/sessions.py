"""What a session may read from memory, and where its own notes go."""

from collections.abc import Sequence
from functools import cached_property

from retinue.core.errors import Invalid
from runners.extensions.memory import store
from runners.extensions.memory.models import Note, Scope, audience
from runners.extensions.memory.search import best_notes
from runners.sessions.models import Session
from runners.sessions.private_text import said_by_people, said_to_tree, with_private_parts
from teams.scrubbing import without_private

PRIVATE_WORDS = "This note has words that a person gave only inside <private>, so it was not saved. Leave them out."


class SessionMemory:
    """For a root and its children. Make a new one for each use, since it keeps what it has read."""

    def __init__(self, team_id: int, root_id: str) -> None:
        self._team_id = team_id
        self._root_id = root_id
        root = Session.objects.of(team_id).values_list("private", "starter_id", "repository").get(pk=root_id)
        self._owner_id = root[1] if root[0] else None
        self._repository = root[2].lower()

    def recall(self, query: str, *, limit: int) -> list[Note]:
        audiences = [audience(), audience(self._repository), audience(owner_id=self._owner_id)]
        return best_notes(team_id=self._team_id, audiences=audiences, query=query, limit=limit)

    def remember(self, text: str, *, scope: str, replaces: Sequence[Note] = ()) -> Note:
        """A private session's notes are personal whatever `scope` says, and no other session's are."""
        from retinue.core.ranking import terms

        text = store.clean_text(text, team_id=self._team_id)
        if not self.private_terms.isdisjoint(terms(text)):
            raise Invalid(PRIVATE_WORDS)
        return store.note_add(
            team_id=self._team_id,
            repository=self._repository if scope == Scope.REPOSITORY and not self._owner_id else "",
            owner_id=self._owner_id,
            text=text,
            session_id=self._root_id,
            replaces=replaces,
        )

    def may_replace(self, note: Note) -> bool:
        return note.owner_id == self._owner_id and not note.edited_by

    @cached_property
    def private_terms(self) -> set[str]:
        """The words that people used only inside <private>."""
        from retinue.core.ranking import terms

        found = {word for text in with_private_parts(self._team_id, self._root_id) for word in terms(text)}
        if not found:
            return found
        # A child's task is a model's text, and may repeat what was private.
        for event in said_to_tree(self._team_id, self._root_id).filter(session_id=self._root_id):
            for text in said_by_people(event.data):
                found.difference_update(terms(without_private(text)))
        return found.difference(terms("private"))
