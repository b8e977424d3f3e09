"""The part of a long text that one call returns."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import batched

PAGE_LENGTH = 20_000
PASSAGE_LENGTH = 1200
PASSAGES_A_PAGE = 6


def excerpt(text: str, page: int, query: str) -> dict[str, str]:
    pages = list(pieces(text, PAGE_LENGTH))
    if query:
        found = _matching(pages, query)
        if not found:
            return {"text": "", "note": f"No passage matches. Without a query it has {len(pages)} page(s)."}
        pages = ["\n\n".join(passages) for passages in batched(found, PASSAGES_A_PAGE, strict=False)]
    if page > len(pages):
        raise SystemExit(f"Page {page} is past its last, which is {len(pages)}.")
    onward = f" Continue with page={page + 1}." if page < len(pages) else ""
    note = f"Page {page} of {len(pages)}{' of the matches, best first' if query else ''}.{onward}"
    return {"text": pages[page - 1].strip("\n"), "note": note if len(pages) > 1 else ""}


def pieces(text: str, most: int) -> Iterator[str]:
    """Cut at the strongest break in the second half of each piece. Joined, they are the text."""
    start = 0
    while len(text) - start > most:
        breaks = (text.rfind(mark, start + most // 2, start + most) for mark in ("\n#", "\n\n", "\n", " "))
        end = next((at + 1 for at in breaks if at >= 0), start + most)
        yield text[start:end]
        start = end
    yield text[start:]


def _matching(pages: list[str], query: str) -> list[str]:
    """Best first. Words match inside others too, which serves plurals, identifiers and scripts without spaces."""
    passages = [(number, piece) for number, page in enumerate(pages, 1) for piece in pieces(page, PASSAGE_LENGTH)]
    folded = [_folded(piece) for _, piece in passages]
    words = re.findall(r"\w+", _folded(query))
    scores = [0.0] * len(passages)
    for term in {*words, _folded(query)} - {""}:
        counts = [text.count(term) for text in folded]
        rarity = math.log(1 + len(counts) / (1 + sum(map(bool, counts))))
        scores = [score + rarity * count / (count + 1) for score, count in zip(scores, counts, strict=True)]
    ranked = sorted(zip(scores, passages, strict=True), key=lambda each: -each[0])
    return [f"[From page {number}]\n{piece.strip()}" for score, (number, piece) in ranked if score]


def _folded(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", " ".join(text.casefold().split())))
