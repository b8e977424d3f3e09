"""Git bundles: a few lines that name commits, then a pack."""

import re

from retinue.core.errors import Invalid

_WHOLE = re.compile(rb"# v[23] git bundle\n(?:@object-format=sha1\n)?([0-9a-f]{40}) .+\n(?:\1 .+\n)*\nPACK")


def commit_of(bundle: bytes) -> str:
    """The commit of a bundle that needs nothing outside itself."""
    if found := _WHOLE.match(bundle):
        return found[1].decode()
    raise Invalid("That is not a git bundle of one commit and all of its history.", attr="bundle")


def pack_of(bundle: bytes) -> bytes:
    return bundle.partition(b"\n\n")[2]
