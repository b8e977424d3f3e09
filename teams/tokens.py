import hashlib
import secrets


def new_token(prefix: str) -> str:
    """Hex after the prefix, so that a double click selects it whole and no chat client trims its end."""
    return prefix + secrets.token_hex(24)


def token_hash(token: str) -> str:
    """A fast hash is enough for 192 random bits."""
    return hashlib.sha256(token.encode()).hexdigest()
