"""How the catalog is put to the model, and how the model's choice is found in it."""

from collections.abc import Sequence
from functools import lru_cache

from django.utils.text import slugify

from skills.listing import Listing, build_listing
from subagents.definition import folded
from subagents.sets import Offer

# In bytes. The first is the list's share of the 12 KB that every request starts with; every name fits the second.
IN_PROMPT = 650
ON_REQUEST = 30_000


@lru_cache(maxsize=64)
def listing(offers: tuple[Offer, ...], budget: int = IN_PROMPT) -> Listing:
    marks = {True: "(read-only) ", False: ""}
    descriptions = {each.name: marks[each.read_only] + " ".join(each.description.split()) for each in offers}
    return build_listing(descriptions, budget)


def offer_named(offers: Sequence[Offer], name: str) -> Offer | None:
    """By its name in any case, or by the slug that models tend to make of it if only one has that slug."""
    for key in (folded, _slug):
        matches = [offer for offer in offers if key(offer.name) == key(name) != ""]
        if len(matches) == 1:
            return matches[0]
    return None


def _slug(name: str) -> str:
    return slugify(name.replace("_", " "), allow_unicode=True)
