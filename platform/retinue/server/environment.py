"""Reads the operator's environment variables, and names the one at fault when a value is wrong."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

# `retinue up` notes here where it listens, so that other commands print links that work.
ADDRESS_FILE = "address"
DATABASE_FILE = "retinue.sqlite3"


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def parsed[T](name: str, parse: Callable[[str], T], default: str = "") -> T:
    try:
        return parse(text(name, default))
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} is not valid: {error}") from None


def listed[T](name: str, parse: Callable[[str], T]) -> list[T]:
    return parsed(name, lambda value: [parse(item.strip()) for item in value.split(",") if item.strip()])


def count(name: str, default: int) -> int:
    return parsed(name, _count, str(default))


def address(name: str, default: str) -> str:
    return parsed(name, _address, default)


def secret(value: str) -> str:
    if len(value) < 32:
        raise ValueError("a key needs at least 32 characters. Make one with `openssl rand -base64 48`.")
    return value


def log_level(value: str) -> str:
    if value.upper() not in logging.getLevelNamesMapping():
        raise ValueError("expected DEBUG, INFO, WARNING or ERROR.")
    return value.upper()


def log_format(value: str) -> str:
    if value.lower() not in ("text", "json"):
        raise ValueError("expected text or json.")
    return value.lower()


def data_dir() -> Path:
    folder = Path(text("RETINUE_DATA_DIR") or platformdirs.user_data_path("retinue")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that the operator made beforehand is often readable by everyone.
        folder.chmod(0o700)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {folder} cannot be used ({error.strerror}). Set RETINUE_DATA_DIR to one that you own."
        ) from None
    return folder


def _count(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise ValueError(f"expected a whole number of at least 1, not {value!r}.")
    return int(value)


def _address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address that starts with http:// or https://.")
    _ = parts.port  # raises if it is not a port number
    return parts._replace(path=parts.path.rstrip("/")).geturl()
