import base64
import secrets

ID_LENGTH = 16


def new_id() -> str:
    """Return an opaque id of 80 random bits, safe in URLs, file names and channel names."""
    return base64.b32encode(secrets.token_bytes(10)).decode().lower()
