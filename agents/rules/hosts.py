"""One spelling for each host, however it was typed."""

import re
import socket
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import idna

MAX_HOST_LENGTH = 253
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
# git@example.com:owner/name.git
_SCP_PATH = re.compile(r"^([^/:@]+@[^/:@]+):.*")


def canonical(host: str) -> str:
    """Lower-case ASCII with no trailing dot, or an address in its shortest form. Raises ValueError."""
    if ":" in host and "%" not in host:
        return str(ip_address(host))
    if not host.isascii():
        labels = idna.uts46_remap(host, std3_rules=False).split(".")
        host = ".".join(label if label.isascii() else idna.alabel(label).decode() for label in labels)
    host = host.lower().removesuffix(".")
    if len(host) > MAX_HOST_LENGTH or not _NAME.fullmatch(host):
        raise ValueError("Not a host name.")
    # Resolvers read 127.1 and 0x7f000001 as addresses.
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def pattern_of(typed: str) -> str:
    """The host or `*.domain` that a name, an address or a pasted URL stands for. Raises ValueError."""
    typed = _SCP_PATH.sub(r"\1", typed.strip().strip("\"'<>"))
    host = typed if is_address(typed) else urlsplit(typed if "://" in typed else f"//{typed}").hostname or ""
    if not host.startswith(("*.", ".")):
        return canonical(host)
    domain = canonical(host.partition(".")[2])
    if "." not in domain or is_address(domain):
        raise ValueError("A wildcard needs a domain.")
    return f"*.{domain}"


def is_listed(host: str, patterns: Collection[str]) -> bool:
    labels = host.split(".")
    return host in patterns or any(f"*.{'.'.join(labels[start:])}" in patterns for start in range(1, len(labels)))
