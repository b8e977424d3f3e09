"""The list of skills in the model's prompt, kept within a budget."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from itertools import accumulate

BUDGET = 16_000  # characters, about 4,000 tokens

_SHORTEST_USEFUL_DESCRIPTION = 30


@dataclass(frozen=True)
class Listing:
    text: str
    is_shortened: bool = False
    left_out: int = 0

    @property
    def warning(self) -> str | None:
        """What an admin should know about it."""
        if not self.is_shortened:
            return None
        cut = f"it leaves out {self.left_out:,} skills" if self.left_out else "long descriptions are cut"
        return (
            f"The list of skills in the agent's prompt was shortened to {BUDGET:,} characters: {cut}. "
            "The agent can still find every skill by searching."
        )


def build_listing(descriptions: Mapping[str, str]) -> Listing:
    """List every skill in full if that fits, else with the longest descriptions cut, else by name alone."""
    escaped = {slug: escape(description, quote=False) for slug, description in descriptions.items()}
    lengths = [len(description) for description in escaped.values()]
    room = BUDGET - sum(len(f"- {slug}: \n") for slug in escaped)
    longest = max(lengths, default=0)
    cut = bisect_right(range(longest + 1), room, key=lambda most: sum(min(most, length) for length in lengths)) - 1
    if cut >= min(longest, _SHORTEST_USEFUL_DESCRIPTION):
        lines = (f"- {slug}: {text if len(text) <= cut else text[: cut - 1] + '…'}" for slug, text in escaped.items())
        return Listing("\n".join(lines), is_shortened=cut < longest)
    names = list(escaped)
    listed = bisect_right(list(accumulate(len(name) + 2 for name in names)), BUDGET)
    return Listing(", ".join(names[:listed]), is_shortened=True, left_out=len(names) - listed)
