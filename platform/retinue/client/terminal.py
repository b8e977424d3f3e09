"""Text from a server, a model or a tool passes through here on its way to a terminal."""

import re

_COLOURS = re.compile(r"\x1b\[[0-9;:]*m")
# Controls but tab and line feed; the overrides that reorder what a person reads; and what cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Text that a terminal can only show. Colours are dropped, and any other control character becomes U+FFFD."""
    return _UNSAFE.sub("\ufffd", _COLOURS.sub("", text).replace("\r\n", "\n"))


def safe_line(text: str) -> str:
    return " ".join(safe(text).split())


def revealed(text: str) -> str:
    """For what a person approves: nothing is dropped, and whatever would be invisible is spelled out."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
