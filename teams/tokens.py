import hashlib
import logging
import re
import secrets

_TOKEN = re.compile(r"(rtn_[a-z]+_)[0-9a-f]+")
_BLANK = r"\1[hidden]"


def new_token(prefix: str) -> str:
    """Hex after the prefix, so that a double click selects it whole and no chat client trims its end."""
    return prefix + secrets.token_hex(24)


def token_hash(token: str) -> str:
    """A fast hash is enough for 192 random bits."""
    return hashlib.sha256(token.encode()).hexdigest()


class HideLinkTokens(logging.Filter):
    """Blanks links' tokens and API keys in log records. Imports no model, so the LOGGING setting can name it."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = _hidden(record.msg)
        # Each argument in its place, since uvicorn's access formatter unpacks them.
        if isinstance(record.args, tuple):
            record.args = tuple(_hidden(value) for value in record.args)
        elif record.args:
            record.args = {name: _hidden(value) for name, value in record.args.items()}
        if record.exc_info:
            record.exc_text = _TOKEN.sub(_BLANK, logging.Formatter().formatException(record.exc_info))
        return True


def _hidden(value: object) -> object:
    text, found = _TOKEN.subn(_BLANK, str(value))
    return text if found else value
