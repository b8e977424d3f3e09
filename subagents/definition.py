"""What a subagent consists of, and the rules for each part."""

import unicodedata
from dataclasses import dataclass

from agents.providers.catalog import PROVIDERS, Tier
from agents.providers.setup import setup_for
from retinue.core.errors import Invalid
from retinue.core.text import storable
from teams.validation import clean_name

MAX_CUSTOM = 50
# In characters. Each is well above the longest in public collections of agents.
MAX_LENGTHS = {"name": 100, "description": 8_000, "instructions": 100_000, "model": 200}
INHERIT = "inherit"
FIELDS = tuple(MAX_LENGTHS)

# Scripts and emoji are spelt with these, though they print nothing.
_JOINERS = dict.fromkeys(map(ord, "\u200c\u200d"))


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    description: str
    instructions: str
    model: str = INHERIT
    read_only: bool = False


def folded(name: str) -> str:
    """Equal for names that differ only in case, spacing, width or the way an accent is encoded."""
    normal = unicodedata.normalize("NFKC", name.translate(_JOINERS))
    return clean_name(unicodedata.normalize("NFKC", normal.casefold()))


def cleaned(field: str, value: str) -> str:
    if field in ("name", "model"):
        value = clean_name(value)
    else:
        value = storable(value).replace("\r\n", "\n").lstrip("\n").rstrip()
    if len(value) > MAX_LENGTHS[field]:
        raise Invalid(
            f"The {field} can have at most {MAX_LENGTHS[field]:,} characters, not {len(value):,}.", attr=field
        )
    if field == "model":
        return value or INHERIT
    if not (folded(value) if field == "name" else value):
        raise Invalid(f"The {field} cannot be empty.", attr=field)
    if field == "name" and not value.translate(_JOINERS).isprintable():
        raise Invalid("The name holds an invisible or control character. Type it again.", attr=field)
    return value


def known_model(team_id: int, wanted: str) -> str:
    """The model as it is stored. It needs no credential yet: that is checked each time the subagent starts."""
    if wanted.lower() in (INHERIT, *Tier):
        return wanted.lower()
    accounts = setup_for(team_id).accounts
    usable = [f"{provider_id}/{name}" for provider_id, account in accounts.items() for name in account.models]
    listed = [f"{provider.id}/{info.name}" for provider in PROVIDERS.values() for info in provider.models]
    matches = [ref for ref in usable + listed if ref.casefold() == wanted.casefold()]
    if matches:
        return wanted if wanted in matches else matches[0]
    raise Invalid(
        f"There is no model “{wanted}”. Use {INHERIT}, a tier ({', '.join(Tier)}) or provider/model, "
        f"such as {listed[0]}. An admin can add a model on the Models tab.",
        attr="model",
    )
