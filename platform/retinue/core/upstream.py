"""The operator's own proxy, for traffic that the outbound guard has checked."""

import re
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from django.conf import settings

# An error's own text would show the operator's address to the team.
UNREACHABLE = "The server's own proxy cannot be reached."
END_OF_HEAD = b"\r\n\r\n"


@dataclass(frozen=True)
class Upstream:
    host: str
    port: int
    secure: bool
    credentials: list[tuple[bytes, bytes]]

    def tunnel_request(self, host: str, port: int) -> bytes:
        target = authority(host, port).encode()
        headers = (b"%s: %s" % header for header in [(b"Host", target), *self.credentials])
        return b"\r\n".join([b"CONNECT %s HTTP/1.1" % target, *headers]) + END_OF_HEAD


def require_tunnel(head: bytes) -> None:
    status = re.match(rb"HTTP/1\.[01] (\d{3})", head)
    if not (status and status[1].startswith(b"2")):
        raise ConnectionError(f"The server's own proxy answered {int(status[1]) if status else 'nothing readable'}.")


def upstream_for(host: str, port: int, *, plain: bool | None = None) -> Upstream | None:
    """`plain` is whether the traffic is plain HTTP. Where only a connection is asked for, its port has to tell."""
    plain = port == 80 if plain is None else plain
    url = _variable("http_proxy" if plain else "https_proxy") or _variable("all_proxy")
    if not url or proxy_bypass_environment(authority(host, port), {"no": _variable("no_proxy")}):
        return None
    parts = urlsplit(url if "://" in url else f"http://{url}")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ConnectionError("The server's own proxy must have an http:// or https:// address.")
    secret = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
    credentials = [(b"Proxy-Authorization", b"Basic " + secret)] if parts.username else []
    secure = parts.scheme == "https"
    return Upstream(parts.hostname, parts.port or (443 if secure else 80), secure, credentials)


def resolves(upstream: Upstream | None, host: str) -> bool:
    """Whether the proxy gets the name, unchecked. Never for localhost, nor for any spelling of an address."""
    is_name = re.fullmatch(r"([\w-]+\.)*(?!localhost\.?$)[a-z][\w-]*\.?", host, re.ASCII | re.IGNORECASE)
    return bool(upstream and settings.RETINUE_PROXY_RESOLVES and is_name)


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _variable(name: str) -> str:
    environment: dict[str, str] = settings.RETINUE_ENVIRONMENT
    return (environment.get(name) or environment.get(name.upper(), "")).strip()
