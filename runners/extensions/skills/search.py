"""Finds the skills of a set that fit some words. A set never changes, so its index is built once."""

from functools import lru_cache
from typing import TYPE_CHECKING

from retinue.core.database import release_connection
from skills.sets import FrozenSkills, Pin, frozen_skills

if TYPE_CHECKING:
    from retinue.core.ranking import Ranker

MAX_QUERY_LENGTH = 2000


def best_skills(skills: FrozenSkills, query: str, *, limit: int) -> list[Pin]:
    """Of those that the model may load, best first."""
    slugs = _index_of(skills.team_id, skills.digest).best(query[:MAX_QUERY_LENGTH], limit=limit)
    return [skills.pins[slug] for slug in slugs]


@lru_cache(maxsize=64)
def _index_of(team_id: int, digest: str) -> Ranker:
    from retinue.core.ranking import Ranker

    ranker = Ranker()
    offered = frozen_skills(team_id, digest).offered
    release_connection()
    # The slug repeats the name, so a word counts for more there than in the description.
    ranker.change(put=((pin.slug, "", f"{pin.slug} {pin.name} {pin.description}") for pin in offered))
    return ranker
