"""Runs inside the sandbox, since the server must not decode a stranger's image."""

from base64 import b64decode, b64encode

from runners.sessions.images import fit_for_models


def fit(data: str) -> dict[str, str]:
    return {"image": b64encode(fit_for_models(_without_profile(b64decode(data))) or b"").decode()}


def _without_profile(data: bytes) -> bytes:
    """Browsers show a PNG whose colour profile is damaged, such as the reference server's, but Pillow refuses it."""
    start = data.find(b"iCCP", 0, max(data.find(b"IDAT"), 0)) - 4
    if start < 0 or not data.startswith(b"\x89PNG"):
        return data
    return data[:start] + data[start + int.from_bytes(data[start : start + 4]) + 12 :]
