"""The list of skills in the model's prompt, kept within a budget."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from itertools import accumulate

BUDGET = 1300  # bytes: its share of the 12 KB that every request starts with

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
            f"The list of skills in the agent's prompt was shortened to {BUDGET:,} bytes: {cut}. "
            "The agent is shown those that best match its task, and can find every skill by searching."
        )


def build_listing(descriptions: Mapping[str, str], budget: int = BUDGET) -> Listing:
    """List every skill in full if that fits, else with the longest descriptions cut, else by name alone."""
    escaped = {slug: escape(description, quote=False).encode() for slug, description in descriptions.items()}
    lengths = [len(description) for description in escaped.values()]
    room = budget - sum(len(f"- {slug}: \n".encode()) for slug in escaped)
    longest = max(lengths, default=0)
    cut = bisect_right(range(longest + 1), room, key=lambda most: sum(min(most, length) for length in lengths)) - 1
    if cut >= min(longest, _SHORTEST_USEFUL_DESCRIPTION):
        lines = (f"- {slug}: {_cut_to(cut, text)}" for slug, text in escaped.items())
        return Listing("\n".join(lines), is_shortened=cut < longest)
    names = list(escaped)
    listed = bisect_right(list(accumulate(len(name.encode()) + 2 for name in names)), budget)
    return Listing(", ".join(names[:listed]), is_shortened=True, left_out=len(names) - listed)


def _cut_to(most: int, text: bytes) -> str:
    return text.decode() if len(text) <= most else text[: most - len("…".encode())].decode(errors="ignore") + "…"
