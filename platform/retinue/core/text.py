import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which PostgreSQL and the providers refuse."""
    return _UNSTORABLE.sub("\ufffd", text)
